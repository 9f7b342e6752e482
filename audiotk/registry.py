"""Names to components. Nothing is imported until it is used."""

import inspect
import logging
import pkgutil
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import pluggy

from audiotk import hookspecs
from audiotk.errors import AudiotkError, unknown

if TYPE_CHECKING:
    from audiotk.options import Settings

log = logging.getLogger("audiotk")


class Kind(NamedTuple):
    group: str
    """Of entry points."""
    base: str
    """The class that each component of the kind extends."""


KINDS = {
    "encoder": Kind("audiotk.encoders", "audiotk.models.interfaces:Encoder"),
    "head": Kind("audiotk.heads", "audiotk.models.interfaces:Head"),
    "aggregator": Kind("audiotk.aggregators", "audiotk.models.interfaces:Aggregator"),
    "detector": Kind("audiotk.detectors", "audiotk.detection.detector:Detector"),
    "decoder": Kind("audiotk.decoders", "audiotk.models.interfaces:Decoder"),
    "search": Kind("audiotk.searches", "audiotk.models.interfaces:Search"),
    "dataset": Kind("audiotk.datasets", "audiotk.data.clips:Dataset"),
    "augmentation": Kind("audiotk.augmentations", "audiotk.training.batch:Augmentation"),
    "objective": Kind("audiotk.objectives", "audiotk.training.objective:Objective"),
    "metric": Kind("audiotk.metrics", "audiotk.metrics.metric:Metric"),
    "format": Kind("audiotk.formats", "audiotk.scanning.format:Format"),
    "pretrained": Kind("audiotk.pretrained", "audiotk.models.pretrained:Pretrained"),
}

_THIS_PROGRAM = "this program"

Spec = str | Mapping[str, Any]
"""A bare name, or `{"name": ..., option: value, ...}`."""


@cache  # a signature can take a millisecond, and a large study makes thousands of components
def _parameter_names(method: Callable[..., None]) -> list[str]:
    _self, *names = inspect.signature(method, annotation_format=Format.STRING).parameters
    return names


class Component:
    """Remembers the arguments it was made with, so that a model file can describe it."""

    arguments: dict[str, Any]

    def __new__(cls, *args: Any, **options: Any) -> Self:
        component = super().__new__(cls)
        positional = dict(zip(_parameter_names(cls.__init__), args, strict=False))
        # Past `__setattr__`, which a torch module is not ready for until its `__init__` has run.
        component.__dict__["arguments"] = positional | options
        return component

    def load_pretrained(self) -> None:
        """Fetch starting weights. `create` calls it; opening a saved model does not."""


@dataclass(frozen=True)
class Entry:
    """An installed component, which need not have been imported."""

    kind: str
    name: str
    target: str | type
    """The class, or its `module:Class`."""
    plugin: str
    """Who offers it: usually a distribution's name, a space and its version."""

    @property
    def built_in(self) -> bool:
        return self.plugin.startswith("audiotk ")

    def load(self) -> type:
        component = self.target
        try:
            if isinstance(component, str):
                component = pkgutil.resolve_name(component)
        except Exception as error:
            raise AudiotkError(
                f"The {self.kind} {self.name!r} of {self.plugin} failed to import: {error!r}"
            ) from error
        base = pkgutil.resolve_name(KINDS[self.kind].base)
        if not (isinstance(component, type) and issubclass(component, base)):
            raise AudiotkError(
                f"The {self.kind} {self.name!r} of {self.plugin} "
                f"is not a subclass of audiotk.{base.__name__}."
            )
        return component


class _Offer:
    """A fixed list of components as a pluggy plugin."""

    def __init__(self) -> None:
        self.components: list[tuple[str, str, str | type]] = []

    @hookspecs.hookimpl
    def audiotk_components(self) -> Iterable[tuple[str, str, str | type]]:
        return self.components


def _offer(
    manager: pluggy.PluginManager, plugin: str, kind: str, name: str, target: str | type
) -> None:
    if not manager.has_plugin(plugin):
        manager.register(_Offer(), plugin)
    offer: Any = manager.get_plugin(plugin)
    offer.components.append((kind, name, target))


def bare_manager() -> pluggy.PluginManager:
    """With no plugins, so that its hooks do nothing."""
    manager = pluggy.PluginManager("audiotk")
    manager.add_hookspecs(hookspecs)
    return manager


@cache
def plugin_manager() -> pluggy.PluginManager:
    """The manager of every installed plugin."""
    # pluggy's entry-point loader stops at the first failure, and drops repeated names in silence.
    manager = bare_manager()
    points = metadata.entry_points()

    @cache  # each look at a name or a version parses the distribution's metadata again
    def name_and_version(distribution: metadata.Distribution) -> str:
        return f"{distribution.name} {distribution.version}"

    for kind in KINDS:
        for point in points.select(group=KINDS[kind].group):
            _offer(manager, name_and_version(point.dist), kind, point.name, point.value)
    for point in points.select(group="audiotk"):
        plugin = f"{name_and_version(point.dist)} ({point.name})"
        try:
            manager.register(point.load(), plugin)
        except Exception as error:
            log.warning("The plugin %s failed to load and is left out: %r", plugin, error)
    return manager


@cache
def _all_entries() -> list[Entry]:
    found = []
    for hook in plugin_manager().hook.audiotk_components.get_hookimpls():
        try:
            offered: Any = hook.function()
            found += [Entry(kind, name, target, hook.plugin_name) for kind, name, target in offered]
        except Exception as error:
            log.warning("The plugin %s failed to list its components: %r", hook.plugin_name, error)
    return sorted(found, key=lambda entry: entry.name)


def forget() -> None:
    """Discover the plugins anew on next use, as after an install."""
    plugin_manager.cache_clear()
    _all_entries.cache_clear()


def register(kind: str, name: str, component: type) -> None:
    """Name a component for this process only, as in a notebook. Packages use entry points.

    Args:
        kind: One of the kinds that `audiotk list` shows, in the singular.
        name: One that no other component of the kind has.
        component: The class.
    """
    if taken := [entry for entry in entries(kind) if entry.name == name]:
        raise AudiotkError(f"The {kind} name {name!r} is taken by {taken[0].plugin}.")
    _offer(plugin_manager(), _THIS_PROGRAM, kind, name, component)
    _all_entries.cache_clear()


def has_local_components() -> bool:
    """Whether `register` has named components that other processes would not find."""
    return plugin_manager().has_plugin(_THIS_PROGRAM)


def entries(kind: str) -> list[Entry]:
    """The installed components of one kind, in order of name. Two plugins may share a name."""
    if kind not in KINDS:
        raise unknown("kind of component", kind, KINDS)
    return [entry for entry in _all_entries() if entry.kind == kind]


def names(kind: str) -> list[str]:
    """The names of the installed components of one kind, each once."""
    return list(dict.fromkeys(entry.name for entry in entries(kind)))


def find(kind: str, name: str) -> Entry:
    """The one component of this kind and name."""
    matches = [entry for entry in entries(kind) if entry.name == name]
    if not matches:
        raise unknown(kind, name, names(kind))
    if len(matches) > 1:
        plugins = " and ".join(entry.plugin for entry in matches)
        raise AudiotkError(f"The {kind} name {name!r} is claimed by both {plugins}. Uninstall one.")
    return matches[0]


def usable(kind: str) -> dict[str, Any]:
    """One of each component of a kind that takes no options, by name.

    A broken one is named, and stops no other.
    """
    components = {}
    for name in names(kind):
        try:
            component_class = find(kind, name).load()
            components[name] = component_class()
        except AudiotkError as error:
            log.warning("%s", error)
    return components


def name_in(kind: str, spec: Spec) -> str:
    if isinstance(spec, str):
        return str(spec)
    if not isinstance(spec, Mapping) or "name" not in spec:
        raise AudiotkError(
            f"Give the {kind} as a name, or as a mapping with `name`; got {spec!r:.80}."
        )
    return str(spec["name"])


def class_of(kind: str, spec: Spec) -> Any:
    return find(kind, name_in(kind, spec)).load()


def options_in(kind: str, spec: Spec) -> "Settings":
    """Every option of the component, checked, with its defaults filled in."""
    # pydantic is slow to import, and inference needs none.
    from audiotk.options import checked_options

    component = class_of(kind, spec)
    given = {}
    if not isinstance(spec, str):
        given = {key: value for key, value in spec.items() if key != "name"}
    return checked_options(component, given, f"the {kind} {name_in(kind, spec)!r}")


def resolve(kind: str, spec: Spec) -> dict[str, Any]:
    """The name and every option as plain values, checked without making the component."""
    from audiotk.options import plain_options

    name = name_in(kind, spec)
    plain, others = plain_options(options_in(kind, spec))
    if others:
        raise AudiotkError(
            f"In the {kind} {name!r}: {', '.join(others)} must be plain values, such as YAML holds."
        )
    return {"name": name, **plain}


def build(kind: str, spec: Spec, *, pretrained: bool = True) -> Any:
    """Make a component. Without `pretrained`, it does not fetch its starting weights."""
    component_class = class_of(kind, spec)
    options = dict(options_in(kind, spec))
    component = component_class(**options)
    if pretrained:
        component.load_pretrained()
    return component


def create(kind: str, name: str, /, **options: Any) -> Any:
    """Make an installed component: `create("aggregator", "lp", p=5)`.

    Args:
        kind: One of the kinds that `audiotk list` shows, in the singular.
        name: The component's name.
        options: Its options.
    """
    return build(kind, {"name": name, **options})
