"""Validation of settings, and of a component's options: its keyword arguments."""

import inspect
import re
import typing
from collections.abc import Mapping
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import pydantic

from audiotk.errors import AudiotkError, unknown

_TYPE_NAME = re.compile(r"[-\[]|^(str|int|float|bool)$")


class Settings(pydantic.BaseModel):
    """A record that rejects unknown keys by suggesting a known one."""

    model_config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, protected_namespaces=())

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise ValueError(str(unknown("option", key, cls.model_fields)))
        return values


def validate[S: Settings](schema: type[S], values: Any, where: str) -> S:
    """Make the settings, or raise one error that names every wrong value.

    Args:
        schema: The class of the settings.
        values: What the user gave: usually a mapping.
        where: Where they gave it. It follows "In " in the message.
    """
    try:
        return schema.model_validate(values)
    except pydantic.ValidationError as error:
        raise AudiotkError(f"In {where}: {_describe(error)}") from None


def _describe(error: pydantic.ValidationError) -> str:
    messages: dict[str, str] = {}
    for problem in error.errors():
        # pydantic reports each member of a union apart, with its type in the path. One will do.
        path = [str(part) for part in problem["loc"]]
        key = ".".join(part for part in path if not _TYPE_NAME.search(part))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] not in ("value_error", "missing"):
            message += f" (got {problem['input']!r:.60})"
        if key:
            message = f"{key}: {message}"
        messages.setdefault(key, message)
    return "; ".join(messages.values())


class _Options(Settings):
    """A constructor may take any object, such as a module."""

    model_config = pydantic.ConfigDict(arbitrary_types_allowed=True)


@cache
def options_schema(component: type) -> type[Settings]:
    """A class of settings with a field for each named parameter of the component's constructor."""
    constructor = component.__init__  # type: ignore[misc]
    hints = typing.get_type_hints(constructor, include_extras=True)
    _self, *parameters = inspect.signature(constructor).parameters.values()
    fields: dict[str, Any] = {}
    for parameter in parameters:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            continue
        annotation = hints.get(parameter.name, Any)
        if parameter.default is parameter.empty:
            fields[parameter.name] = (annotation, ...)  # pydantic's mark for a required field
        else:
            fields[parameter.name] = (annotation, parameter.default)
    return pydantic.create_model(component.__name__, __base__=_Options, **fields)


def plain_options(options: Settings) -> tuple[dict[str, Any], list[str]]:
    """The options that JSON can hold, and the names of any others that are not their defaults."""
    plain: dict[str, Any] = {}
    others = []
    for key, value in options:
        try:
            plain |= options.model_dump(mode="json", include={key}, warnings=False)
        except TypeError, ValueError:
            default = type(options).model_fields[key].default
            if key in options.model_fields_set and value is not default:
                others.append(key)
    return plain, others


class TextFromFile(str):
    """A string that remembers the folder of its file, in case it is a relative path."""

    folder: Path


def checked_options(component: type, options: Mapping[str, Any], where: str) -> Settings:
    """Every option, defaults included, with paths made absolute.

    Args:
        component: The class whose constructor takes the options.
        options: Those that the user gave.
        where: As for `validate`.
    """
    schema = options_schema(component)
    given = dict(options)
    for key, field in schema.model_fields.items():
        takes_path = Path in (field.annotation, *typing.get_args(field.annotation))
        # YAML reads a folder named 2024 or 2024-05-01 as a number or a date.
        if takes_path and isinstance(given.get(key), int | date):
            given[key] = str(given[key])

    checked = validate(schema, given, where)
    for key, value in checked:
        written = options.get(key)
        if schema.model_fields[key].annotation == str | Path:
            value = _path_or_name(value, _folder_of(written))
            setattr(checked, key, value)
        if isinstance(value, Path):
            setattr(checked, key, _absolute(value, _folder_of(written)))
        elif isinstance(written, list) and _are_paths(value):
            pairs = zip(value, written, strict=True)
            setattr(checked, key, [_absolute(path, _folder_of(text)) for path, text in pairs])
    return checked


def _folder_of(written: Any) -> Path:
    return written.folder if isinstance(written, TextFromFile) else Path()


def _are_paths(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, Path) for item in value)


def _path_or_name(value: str | Path, folder: Path) -> str | Path:
    """A path if something is there. Otherwise it is a name, such as that of a model on a hub."""
    if (folder / Path(value).expanduser()).exists():
        return Path(value)
    return str(value)


def _absolute(path: Path, folder: Path) -> Path:
    """A relative path starts from `folder`. It may have been written on Windows."""
    with_slashes = Path(str(path).replace("\\", "/"))
    return (folder / with_slashes.expanduser()).resolve()
