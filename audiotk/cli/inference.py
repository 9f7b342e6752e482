"""Commands that run a model over audio."""

import sys
from collections.abc import Callable
from typing import Any

import click

import audiotk
from audiotk.cli.shared import device_option


def _scanning(formats: list[str]) -> Callable[[Callable[..., None]], click.Command]:
    decorators = [
        click.argument("audio", nargs=-1, required=True),
        click.option("--model", required=True, help="A run folder or a model file."),
        click.option("--format", type=click.Choice(formats), help="By default --out's suffix, or else a table."),
        click.option("--out", metavar="FILE", help="Write here, not to standard output."),
        device_option,
    ]

    def decorate(function: Callable[..., None]) -> click.Command:
        for decorator in reversed(decorators):
            function = decorator(function)
        return click.command()(function)

    return decorate


def _scan(task: Any, audio: tuple[str, ...], model: str, device: Any, **options: Any) -> None:
    if audiotk.write_scan(audiotk.load(model, device=device), audio, task, **options):
        sys.exit(1)


@_scanning(["table", "jsonl", "csv", "tsv"])
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help="Keep the N best labels.  [default: 5 in a table, else all]",
)
def tag(**options: Any) -> None:
    """Say what is heard in files and folders."""
    _scan("tag", **options)


@_scanning(["table", "jsonl", "csv", "tsv"])
@click.option("--threshold", type=float, help="One frame-score threshold, in place of the model's own.")
def detect(**options: Any) -> None:
    """Say when each sound is heard."""
    _scan("detect", **options)
