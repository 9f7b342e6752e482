"""Components in words and plain values: for a model file, a cache's key, or a list."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from audiotk.errors import AudiotkError
from audiotk.files import digest
from audiotk.registry import Component, Entry, entries, find

UNRECORDED = "unrecorded arguments"
"""In a description, the key that lists the arguments which it cannot hold, such as modules."""


def describe(kind: str, component: Component) -> dict[str, Any]:
    """The spec that makes `component` again, unless it has `UNRECORDED`.

    An unregistered class is named `module:Class`.
    """
    from audiotk.options import checked_options, plain_options

    cls = type(component)
    target = f"{cls.__module__}:{cls.__qualname__}"
    registered = [entry.name for entry in entries(kind) if entry.target in (cls, target)]
    name = registered[0] if registered else target
    try:
        options = checked_options(cls, component.arguments, f"the {kind} {name!r}")
    except AudiotkError, NameError, TypeError, RuntimeError:
        # Python accepts what options cannot state: *args, **kwargs and unreadable annotations.
        return {"name": name, UNRECORDED: list(component.arguments)}
    plain, others = plain_options(options)
    # A model file travels, and the folders of the machine that made it should not.
    file_names = {key: value.name for key, value in options if hasattr(value, "__fspath__")}
    spec = {"name": name, **plain, **file_names}
    if others:
        spec[UNRECORDED] = others
    return spec


def require_savable(kind: str, spec: Mapping[str, Any]) -> None:
    """A model file must be able to make the component again from this description."""
    if UNRECORDED in spec:
        raise AudiotkError(
            f"The {kind} {spec['name']} cannot be saved, because a model file could not make it "
            f"again from its arguments ({', '.join(spec[UNRECORDED])}). Give its constructor only "
            "named, plain values that fit their annotations. For a part of the network, "
            "export_onnx needs none of this."
        )
    if ":" in spec["name"]:
        raise AudiotkError(
            f"The {kind} {spec['name']} has no name to be saved under. Give it an entry point, "
            f"or call audiotk.register({kind!r}, name, cls)."
        )


def cache_key(kind: str, component: Component) -> str | None:
    """Equal only for components of the same code and arguments. None where either is unknown."""
    from audiotk.source import source_digest, source_file

    spec = describe(kind, component)
    if UNRECORDED in spec or source_file(type(component)) is None:
        return None
    return digest([spec, source_digest(type(component))])


class Summary(NamedTuple):
    about: str
    """The first line of a component's documentation."""
    options: list[str]
    """Each with its default."""


def summary(entry: Entry) -> Summary:
    from audiotk.options import options_schema

    component = find(entry.kind, entry.name).load()
    options = []
    for key, field in options_schema(component).model_fields.items():
        if field.is_required():
            options.append(f"{key} (required)")
        else:
            options.append(f"{key}={field.default!r}")
    about, _, _ = (component.__doc__ or "").strip().partition("\n")
    return Summary(about, options)
