"""From plain values to a `Config`, with errors worded for users."""

from typing import Any

from pydantic import ValidationError

from mmtrain.config.spec import Config
from mmtrain.errors import UserError, suggest


def validate(raw: dict[str, Any]) -> Config:
    try:
        config = Config.model_validate(raw)
    except ValidationError as error:
        problems: dict[str, list[str]] = {}
        for found in error.errors():
            problems.setdefault(_key(found, raw), []).append(_message(found))
        lines = [f"{key}: {' Or: '.join(dict.fromkeys(messages))}" for key, messages in problems.items()]
        raise UserError("\n".join(lines[:5])) from None
    return config.but(model=config.model.using(config.cache()))


def _key(error: Any, raw: Any) -> str:
    """The dotted key, without the names that pydantic gives to the members of a union."""
    parts = []
    for part in error["loc"]:
        if isinstance(part, str) and ("[" in part or (not isinstance(raw, dict) and part in ("int", "float", "str"))):
            break
        parts.append(str(part))
        raw = raw.get(part) if isinstance(raw, dict) else None
    return ".".join([*parts, *([error["ctx"]["key"]] if error["type"] == "mmtrain" else [])])


def _message(error: Any) -> str:
    kind, given = error["type"], error["input"]
    if kind == "mmtrain":
        return error["ctx"]["message"]
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind == "missing":
        return "missing; this key is required."
    if kind == "literal_error":
        valid = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{given!r} is not allowed here. {suggest(given, valid)}"
    if kind == "model_type":
        return f"expected keys and values; got {given!r}."
    quote = " Put it in quotes." if kind == "string_type" and isinstance(given, bool) else ""
    return f"{error['msg'].replace('Input should', 'it should')}; got {given!r}.{quote}"
