"""A recipe with `let`, `sweep` and `include`, as the plain recipes that it stands for."""

import itertools
import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from audiotk import registry
from audiotk.errors import AudiotkError, unknown
from audiotk.options import validate
from audiotk.recipes.overrides import merged, overridden
from audiotk.recipes.reading import find_recipe, read_recipe
from audiotk.recipes.resolving import resolve_recipe
from audiotk.recipes.schema import Recipe
from audiotk.recipes.studies import Position, Study
from audiotk.recipes.untrained import set_aside_training

log = logging.getLogger("audiotk")
MAX_POINTS = 10_000
Axis = dict[str, Mapping[str, Any]]
"""Each label's overrides."""


class Point(NamedTuple):
    position: Position
    recipe: Recipe


@dataclass
class Sweep:
    """One recipe file's share of a run. A plain recipe is a sweep of one point."""

    name: str
    title: str
    study: Study
    axes: dict[str, list[str]]
    points: list[Point]

    @property
    def is_study(self) -> bool:
        return bool(self.axes or self.study.views)


def expand(
    name: str, settings: dict[str, Any], overrides: Mapping[str, Any], chain: tuple[Path, ...] = ()
) -> list[Sweep]:
    """First the overrides apply, then the sweep's own, and then `$name` takes its value from `let`.

    Args:
        name: The recipe's.
        settings: What its file holds. Beside `include`, they are laid over each included recipe.
        overrides: For it, or for each recipe that it includes.
        chain: The files that include it.
    """
    if "include" not in settings:
        sweep = _sweep(name, overridden(settings, overrides))
        if not chain:  # an included recipe shares its overrides with others, which may train
            set_aside_training([point.recipe for point in sweep.points], settings, overrides)
        return [sweep]
    if not isinstance(settings["include"], list):
        raise AudiotkError(f"In the recipe {name}, `include` should be a list of recipes.")
    shared = {key: value for key, value in settings.items() if key not in ("include", "title")}
    sweeps: list[Sweep] = []
    for source in settings["include"]:
        path = find_recipe(str(source), getattr(source, "folder", Path()))
        if path in chain:
            raise AudiotkError(f"{path} includes itself.")
        sweeps += expand(path.stem, merged(read_recipe(path), shared), overrides, (*chain, path))
        if len({sweep.name for sweep in sweeps}) < len(sweeps):
            raise AudiotkError(f"{name} includes two recipes named {path.stem}.")
    return sweeps


def _sweep(name: str, settings: dict[str, Any]) -> Sweep:
    where = f"the recipe {name}"
    variables = settings.get("let") or {}
    if not isinstance(variables, dict):
        raise AudiotkError(f"In {where}, `let` should map names to values.")
    study = _take_study(settings, variables, where)
    axes = {axis: _axis(axis, values, variables) for axis, values in study.sweep.items()}
    count = math.prod(len(axis) for axis in axes.values())
    if count > MAX_POINTS:
        raise AudiotkError(
            f"The sweep of {where} has {count} points, more than the limit of {MAX_POINTS}."
        )
    only_plots_responses = bool(study.views) and all(view.response for view in study.views)
    points = [] if only_plots_responses else _points(settings, axes, study.exclude, where)
    labels = {axis: list(axes[axis]) for axis in axes}
    study.check_axes(labels)
    return Sweep(name, str(settings.get("title") or name), study, labels, points)


def _take_study(settings: dict[str, Any], variables: Mapping[str, Any], where: str) -> Study:
    """Its keys are removed from `settings`. Those of the sweep may still change the variables."""
    values = {}
    for key in Study.model_fields:
        if key in settings:
            value = settings.pop(key)
            values[key] = value if key == "sweep" else _substituted(value, variables)
    return validate(Study, values, where)


def _points(
    settings: dict[str, Any], axes: dict[str, Axis], excluded: list[Position], where: str
) -> list[Point]:
    points = []
    for labels in itertools.product(*axes.values()):
        position = dict(zip(axes, labels, strict=True))
        if any(rule.items() <= position.items() for rule in excluded):
            continue
        changed = dict(settings)
        for axis, label in position.items():
            changed = overridden(changed, axes[axis][label])
        variables = changed.pop("let", None) or {}
        variables = _substituted(variables, variables)  # one may stand for another
        points.append(Point(position, resolve_recipe(_substituted(changed, variables), where)))
    if not points:
        raise AudiotkError(f"`exclude` leaves no point in the sweep of {where}.")
    return points


def _substituted(value: Any, variables: Mapping[str, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _substituted(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [_substituted(item, variables) for item in value]
    if isinstance(value, str) and value.startswith("$") and value[1:].isidentifier():
        if value[1:] not in variables:
            raise unknown("variable", value[1:], variables)
        return variables[value[1:]]
    return value


def _axis(name: str, spec: Any, variables: Mapping[str, Any]) -> Axis:
    """From `key: [values]`, `Name: {key: …, values: […]}` or `Name: {label: {overrides}, …}`."""
    key = name
    if isinstance(spec, dict) and set(spec) == {"key", "values"}:
        key = str(spec["key"])
        spec = spec["values"]
    if isinstance(spec, str):
        spec = _substituted(spec, variables)
    if spec == "installed":
        spec = _installed(kind=key.rpartition(".")[2])
    if isinstance(spec, list):
        axis: Axis = {_label(value): {key: value} for value in spec}
        if len(axis) < len(spec):
            raise AudiotkError(f"The sweep over {name} has a value twice.")
    elif isinstance(spec, dict) and all(isinstance(changes, dict) for changes in spec.values()):
        axis = spec
    else:
        raise AudiotkError(
            f"The sweep over {name} should be a list of values, or labels with their overrides."
        )
    if not axis:
        raise AudiotkError(f"The sweep over {name} is empty.")
    return axis


def _installed(kind: str) -> list[str]:
    usable = []
    for name in registry.names(kind):
        try:
            usable.append(registry.resolve(kind, name)["name"])
        except AudiotkError as error:
            log.warning("%s is left out of the sweep. %s", name, error)
    return usable


def _label(value: Any) -> str:
    if isinstance(value, dict):
        words = []
        for key, item in value.items():
            words.append(_label(item) if key == "name" else f"{key}={_label(item)}")
        return " ".join(words)
    if isinstance(value, list):
        return "-".join(map(_label, value))
    if isinstance(value, float):
        return f"{value:g}"
    return "none" if value is None else str(value)
