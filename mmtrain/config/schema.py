"""The JSON Schema for editors and the options reference, both made from the specs.

`python -m mmtrain.config.schema FOLDER` writes them there, as schema.json and options.md.
"""

import inspect
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from mmtrain.config.spec import CallbackSpec, Config, OptimizerSpec
from mmtrain.data.spec import DataSpec
from mmtrain.files import write_text
from mmtrain.models.spec import ModelSpec
from mmtrain.spec import Component, Spec

Schema = dict[str, Any]
FILES = (Config, DataSpec, ModelSpec, OptimizerSpec)
"""What a file under conf/ may describe."""
DOTTED = {"type": "string", "pattern": r"\."}
INTERPOLATION = {"type": "string", "pattern": r"\$\{|^\?\?\?$"}
ITEM_KEYS: dict[Any, str] = {dict: ".NAME", list: "[]"}
TYPE_NAMES = {"string": "text", "integer": "int", "number": "number", "boolean": "bool", "null": "null"}
HEADING = """# Options

Every key, made from the specs by `python -m mmtrain.config.schema docs`. The built-in files in `conf/` fill in some of
the required ones, such as `cache_dir` (`mmtrain` under `$XDG_CACHE_HOME` or `~/.cache`), and a tower's `type` follows
its input; `mmtrain --cfg job` shows the result. Where a `type` is all that an entry needs, the name alone will do.

For completion and checks in an editor that has the YAML language server, start a config file with
`# yaml-language-server: $schema=PATH/TO/schema.json`. [schema.json](schema.json) suits a data, model, optimizer or
experiment file; `schema.json#/$defs/DataSpec` and `#/$defs/ModelSpec` suit one kind alone.
"""


def _is_family(spec: type[Spec]) -> bool:
    return "package" in vars(spec)


def _nested(annotation: Any, key: str) -> Iterator[tuple[str, type[Spec]]]:
    """The specs in a field's type, with the keys that they stand at."""
    if get_origin(annotation) is None and inspect.isclass(annotation) and issubclass(annotation, Spec):
        yield key, annotation
    for each in get_args(annotation):
        yield from _nested(each, key + ITEM_KEYS.get(get_origin(annotation), ""))


def _sections(spec: type[Spec] = Config, key: str = "") -> Iterator[tuple[str, type[Spec], list[str]]]:
    """The title of each spec, the spec and its own options. Those that a whole family has are the family's."""
    options = {spec: (key, spec.option_names())}
    if issubclass(spec, Component):
        for name, member in spec.built_in().items():
            own = [option for option in member.option_names() if option not in spec.option_names()]
            options[member] = f"{key}: {name}", own
    for each, (title, names) in options.items():
        yield title, each, names
    for each, (_, names) in options.items():
        for name in names:
            for place, inner in _nested(each.model_fields[name].annotation, f"{key}.{name}".lstrip(".")):
                yield from _sections(inner, place)


class _Generator(GenerateJsonSchema):
    """No learned fields and no titles. Nothing is required, since a file may hold only a part of the config."""

    def field_is_present(self, field: Any) -> bool:
        return not field.get("serialization_exclude")

    def field_is_required(self, field: Any, total: bool) -> bool:
        return False

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def get_default_value(self, schema: Any) -> Any:
        return {} if isinstance(default := super().get_default_value(schema), Spec) else default

    def function_before_schema(self, schema: Any) -> Schema:
        """The validators that widen a type: a name may look like a number, and a split may be null."""
        inner = super().function_before_schema(schema)
        more = {"str": "number", "union": "null"}.get(schema["schema"]["type"])
        return {"anyOf": [*inner.get("anyOf", [inner]), {"type": more}]} if more else inner


def _definitions() -> tuple[dict[type[Spec], str], dict[str, Schema]]:
    """The name of each spec's definition, and the definitions as pydantic gives them."""
    specs = dict.fromkeys(spec for _, spec, _ in _sections())
    refs, found = models_json_schema([(spec, "validation") for spec in specs], schema_generator=_Generator)
    return {spec: refs[spec, "validation"]["$ref"].rpartition("/")[2] for spec in specs}, found["$defs"]


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _choice(members: dict[str, Schema]) -> Schema:
    """A family: a name alone, or options that its `type` chooses. Those of a user's own type are unknown."""

    def if_type(name: str, member: Schema) -> Schema:
        return {"if": {"required": ["type"], "properties": {"type": {"const": name}}}, "then": member}

    names = {"anyOf": [{"enum": list(members)}, DOTTED, _ref("Interpolation")]}
    untyped = {"if": {"required": ["type"]}, "else": {"anyOf": list(members.values())}}
    typed = [if_type(name, member) for name, member in members.items()]
    options = {"type": "object", "properties": {"type": names}, "allOf": [*typed, untyped]}
    return {"anyOf": [options, names, {"type": "null"}]}


def _or_interpolated(option: Schema) -> Schema:
    about = {key: option.pop(key) for key in ("description", "default") if key in option}
    return about | {"anyOf": [*option.pop("anyOf", [option]), _ref("Interpolation")]}


def json_schema() -> Schema:
    names, definitions = _definitions()
    for spec, name in names.items():
        options = definitions[name]["properties"]
        options |= {key: _or_interpolated(option) for key, option in options.items()}
        options |= {"defaults": {"type": "array", "description": "Hydra's defaults list."}} if spec in FILES else {}
        if issubclass(spec, Component) and _is_family(spec):
            definitions[name] = _choice({key: _ref(names[member]) for key, member in spec.built_in().items()})
    definitions[names[Config]]["properties"]["hydra"] = {"type": "object", "description": "Hydra's own settings."}
    definitions[names[CallbackSpec]]["type"] = ["object", "string"]
    return {
        "$schema": _Generator.schema_dialect,
        "title": "An mmtrain config file",
        "anyOf": [_ref(names[spec]) for spec in FILES],
        "$defs": definitions | {"Interpolation": INTERPOLATION},
    }


def _type_text(schema: Schema) -> str:
    if "anyOf" in schema:
        kinds = list(dict.fromkeys(map(_type_text, schema["anyOf"])))
        is_name = kinds[:2] == ["text", "number"]
        return " or ".join(kind for kind in kinds if not (is_name and kind == "number"))
    if "enum" in schema or "const" in schema:
        return " or ".join(f"`{value}`" for value in schema.get("enum") or [schema["const"]])
    if "prefixItems" in schema:
        return f"[{', '.join(map(_type_text, schema['prefixItems']))}]"
    if schema.get("type") == "array":
        return f"list of {_type_text(schema['items'])}"
    if schema.get("type") == "object":
        values = [schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
        return f"{{NAME: {next((_type_text(each) for each in values if isinstance(each, dict)), 'any')}}}"
    return "section" if "$ref" in schema else TYPE_NAMES.get(schema.get("type", ""), "any")


def _default_text(field: FieldInfo, schema: Schema) -> str:
    is_section = "$ref" in schema and not isinstance(field.default, str)
    return "required" if field.is_required() else "" if is_section else f"`{json.dumps(schema.get('default'))}`"


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def options_reference() -> str:
    names, definitions = _definitions()
    lines = [HEADING]
    for title, spec, options in _sections():
        is_member = issubclass(spec, Component) and not _is_family(spec)
        lines += [f"{'###' if is_member else '##'} {f'`{title}`' if title else 'Top level'}\n"]
        lines += [f"{_one_line(spec.__doc__)}\n"]
        lines += ["| Key | Type | Default | Meaning |", "| --- | --- | --- | --- |"] * bool(options)
        for name in options:
            field, schema = spec.model_fields[name], definitions[names[spec]]["properties"][name]
            cells = [f"`{name}`", _type_text(schema), _default_text(field, schema), _one_line(field.description)]
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
        lines += [""] * bool(options)
    return "\n".join(lines)


def generated() -> dict[str, str]:
    """The text of each file, by its name."""
    return {"schema.json": json.dumps(json_schema(), indent=1) + "\n", "options.md": options_reference()}


def main(arguments: list[str]) -> None:
    if len(arguments) != 1 or not Path(arguments[0]).is_dir():
        sys.exit(__doc__)
    for name, text in generated().items():
        write_text(Path(arguments[0], name), text)


if __name__ == "__main__":
    main(sys.argv[1:])
