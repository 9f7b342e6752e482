"""Options and printing that several commands share."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import click

from audiotk.errors import printable

device_option = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", help="Where to compute."
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
weights_option = click.option(
    "--weights", metavar="FILE", help="A local copy of a pretrained name's checkpoint."
)
clock_pattern_option = click.option(
    "--clock-pattern",
    metavar="PATTERN",
    help="The form of the start time in the recordings' names, such as '%d%m%y_%H%M'.",
)
overrides_argument = click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")


def _parse_spec(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    """A name, or a YAML mapping of `name` and options."""
    if text is None or not text.startswith("{"):
        return text
    from audiotk.recipes.yaml_text import parse_yaml

    return parse_yaml(text, "--detector")


detector_option = click.option(
    "--detector",
    metavar="NAME",
    callback=_parse_spec,
    help="In place of the model's own; with options, '{name: NAME, KEY: VALUE}'.",
)


def with_options(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Several of click's arguments and options as one decorator, in the order to be shown."""

    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def print_metrics(metrics: Mapping[str, float | None], format: str = "table") -> None:
    """Print scores, each with its interval if it has one.

    Args:
        metrics: By name, with an interval as `NAME_low` and `NAME_high`. None is `missing`.
        format: `table` or `json`.
    """
    if format == "json":
        click.echo(json.dumps(metrics))
        return
    from tabulate import tabulate

    from audiotk import registry

    units = {name: metric.unit for name, metric in registry.usable("metric").items()}
    rows = []
    for name, value in metrics.items():
        if name.endswith(("_low", "_high")):
            continue
        row = [printable(name), "missing" if value is None else f"{value:.4f}"]
        if f"{name}_low" in metrics:
            low = metrics[f"{name}_low"]
            high = metrics[f"{name}_high"]
            row.append(f"({low:.4f} to {high:.4f})")
        if units.get(name):
            row[-1] += f"  {units[name]}"
        rows.append(row)
    if rows:
        click.echo(tabulate(rows, tablefmt="plain", disable_numparse=True))
