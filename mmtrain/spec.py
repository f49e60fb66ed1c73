"""The base of every typed config: a frozen model whose fields are its schema, defaults and documentation."""

import importlib.util
import inspect
import os
import pkgutil
import sys
from contextlib import nullcontext
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError, to_jsonable_python

from mmtrain import startup
from mmtrain.errors import UserError, suggest, user_code


def _whole_number_as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else os.fspath(value) if isinstance(value, os.PathLike) else value


Name = Annotated[str, BeforeValidator(_whole_number_as_text)]
"""Text that may look like a number, such as the column `2024`."""


def learned(default: Any) -> Any:
    """Declare a field that is learned from the data. It is saved with the run, and is no option."""
    return Field(default=default, exclude=True)


def invalid(key: object, message: str) -> PydanticCustomError:
    """The error for a validator to raise about one `key` of its spec."""
    return PydanticCustomError("mmtrain", "{message}", {"key": str(key), "message": message})


def flattened(values: dict[str, Any], separator: str = ".") -> dict[str, Any]:
    """Nested dicts as one, by the paths of their keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict) and value:
            flat |= {f"{key}{separator}{name}": each for name, each in flattened(value, separator).items()}
        else:
            flat[key] = value
    return flat


def import_object(path: str) -> Any:
    """What a dotted path names. The working folder is importable."""
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    module_name, _, name = path.rpartition(".")
    if not module_name:
        raise UserError(f"{path!r} is not a dotted path. Write it as module.name, such as readers.{path}.")
    quiet = startup.quiet if startup.owns_process and module_name not in sys.modules else nullcontext
    with user_code(f"Importing {module_name} (from {os.getcwd()})"), quiet():  # It may load TensorFlow.
        module = importlib.import_module(module_name)
    if not hasattr(module, name):
        public = [each for each in vars(module) if not each.startswith("_")]
        raise UserError(f"The module {module_name} has no {name!r}. {suggest(name, public)}")
    return getattr(module, name)


def instance_of(path: str) -> Any:
    """As `import_object`, but a class gives an instance."""
    found = import_object(path)
    return found() if inspect.isclass(found) else found


class Spec(BaseModel):
    """Options that refuse unknown keys by naming the nearest valid one."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True)

    @classmethod
    def option_names(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if not field.exclude]

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, dict) and cls.model_config["extra"] == "forbid" and not info.context:
            for key in given:
                if key not in cls.option_names():
                    raise invalid(key, f"no such key. {suggest(key, cls.option_names())}")
        return given

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed, and nothing that was cached from the old ones."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return self.model_construct(self.model_fields_set | set(changes), **fields | (self.model_extra or {}) | changes)

    def saved(self) -> dict[str, Any]:
        """The options and the learned fields, as JSON values."""
        fields = {name: getattr(self, name) for name, field in type(self).model_fields.items() if field.exclude}
        return self.model_dump(mode="json") | to_jsonable_python(fields)

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        return cls.model_validate(saved, context={"saved": True})


class Component(Spec):
    """One of a family of interchangeable parts, chosen by `type`.

    The class that sets `package` is the family. `type: NAME` picks its subclass in the module `package.NAME`, so a
    new member is one new file; a dotted path picks the user's own.
    """

    package: ClassVar[str]

    type: str
    """A built-in name, or the dotted path of your own."""

    @classmethod
    def built_in(cls) -> dict[str, Any]:
        """The family's members by type name."""
        modules = pkgutil.iter_modules(importlib.import_module(cls.package).__path__)
        return {module.name: member for module in modules if (member := cls._member(module.name))}

    @classmethod
    def adapter(cls) -> Any:
        """The member that stands in for a user's plain function, where the family has one."""
        return None

    @classmethod
    def _member(cls, name: str) -> Any:
        path = f"{cls.package}.{name}"
        if name == "base" or not name.isidentifier() or importlib.util.find_spec(path) is None:
            return None
        classes = inspect.getmembers(importlib.import_module(path), inspect.isclass)
        return next((each for _, each in classes if issubclass(each, cls) and each.__module__ == path), None)

    @model_validator(mode="wrap")
    @classmethod
    def _choose_member(cls, given: Any, validate: Any, info: ValidationInfo) -> Any:
        if "package" not in vars(cls) or isinstance(given, cls):
            return validate(given)
        given = {"type": given} if isinstance(given, str) else given
        if not isinstance(given, dict) or "type" not in given:
            raise invalid("type", f"missing. Choose from: {', '.join(cls.built_in())}.")
        name = str(given["type"])
        if "." in name:
            found = import_object(name)
            member = found if inspect.isclass(found) and issubclass(found, cls) else cls.adapter()
            if member is None:
                raise invalid("type", f"{name} must be a subclass of {cls.__module__}.{cls.__name__}.")
        elif (member := cls._member(name)) is None:
            raise invalid("type", f"there is no type {name!r} here. {suggest(name, cls.built_in())}")
        return member.model_validate(given, context=info.context)
