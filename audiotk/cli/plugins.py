"""Commands about what is installed."""

import sys

import click

from audiotk.cli.shared import overrides_argument
from audiotk.errors import AudiotkError, unknown


@click.command("list")
@click.argument("kind", required=False)
def list_(kind: str | None) -> None:
    """Show the installed components with their options, and the recipes."""
    from audiotk import registry

    plurals = {group.removeprefix("audiotk."): name for name, (group, _) in registry.KINDS.items()}
    plurals["recipes"] = "recipe"
    kind = plurals.get(kind or "", kind)
    if kind is not None and kind not in plurals.values():
        raise unknown("kind", kind, plurals.values())
    formatter = click.HelpFormatter(max_width=120)
    for plural, name in plurals.items():
        if kind in (None, name) and (rows := _recipes() if name == "recipe" else _components(name)):
            with formatter.section(plural.capitalize()):
                formatter.write_dl(rows)
    click.echo(formatter.getvalue(), nl=False)


def _components(kind: str) -> list[tuple[str, str]]:
    from audiotk import registry

    rows = []
    for entry in registry.entries(kind):
        try:
            about, options = registry.summary(entry)
        except AudiotkError as error:
            about, options = f"BROKEN. {error}", ""
        origin = "" if entry.built_in else f" From {entry.plugin}."
        rows.append((entry.name, f"{about}{origin}" + (f" [{options}]" if options else "")))
    return rows


def _recipes() -> list[tuple[str, str]]:
    from audiotk.experiments.reading import read_recipe, shipped_recipes

    return [(name, read_recipe(path).get("title", "")) for name, path in shipped_recipes().items()]


@click.command()
@click.argument("kind")
@click.argument("name")
@overrides_argument
def check(kind: str, name: str, overrides: tuple[str, ...]) -> None:
    """Run the contract checks on a component, with any options given."""
    from audiotk.experiments.reading import parse_overrides
    from audiotk.testing import run_checks

    failed = False
    for result in run_checks(kind, {"name": name, **parse_overrides(overrides)}):
        click.echo(f"{result.state:7} {result.name}{': ' if result.detail else ''}{result.detail}")
        failed |= result.state == "FAILED"
    sys.exit(failed)
