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

    headings = {
        name: known.group.removeprefix("audiotk.") for name, known in registry.KINDS.items()
    }
    headings["recipe"] = "recipes"
    chosen = [name for name, plural in headings.items() if kind in (None, name, plural)]
    if not chosen:
        raise unknown("kind", kind, headings)
    formatter = click.HelpFormatter(max_width=120)
    for name in chosen:
        rows = _recipes() if name == "recipe" else _components(name)
        if rows:
            with formatter.section(headings[name].capitalize()):
                formatter.write_dl(rows)
    click.echo(formatter.getvalue(), nl=False)


def _components(kind: str) -> list[tuple[str, str]]:
    from audiotk import descriptions, registry

    rows = []
    for entry in registry.entries(kind):
        try:
            text, options = descriptions.summary(entry)
        except AudiotkError as error:
            text = f"BROKEN. {error}"
            options = []
        if not entry.built_in:
            text += f" From {entry.plugin}."
        if options:
            text += f" [{', '.join(options)}]"
        rows.append((entry.name, text))
    return rows


def _recipes() -> list[tuple[str, str]]:
    from audiotk.recipes.reading import read_recipe, shipped_recipes

    return [(name, read_recipe(path).get("title", "")) for name, path in shipped_recipes().items()]


@click.command()
@click.argument("kind")
@click.argument("name")
@overrides_argument
def check(kind: str, name: str, overrides: tuple[str, ...]) -> None:
    """Run the contract checks on a component, with any options given."""
    from audiotk.recipes.overrides import parse_overrides
    from audiotk.testing import run_checks

    failed = False
    for result in run_checks(kind, {"name": name, **parse_overrides(overrides)}):
        detail = f": {result.detail}" if result.detail else ""
        click.echo(f"{result.state:7} {result.name}{detail}")
        if result.state == "FAILED":
            failed = True
    if failed:
        sys.exit(1)
