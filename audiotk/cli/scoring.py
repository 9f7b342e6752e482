"""Commands that compare predictions with references."""

from typing import Any

import click

import audiotk
from audiotk.cli.shared import print_metrics


@click.group()
def score() -> None:
    """Compare predictions with references."""


def _scoring(function: Any) -> Any:
    function = click.option("--format", type=click.Choice(["table", "json"]), default="table")(function)
    return click.argument("predictions")(click.argument("references")(function))


@score.command("tags")
@_scoring
@click.option("--threshold", type=float, default=0.5, show_default=True, help="The score that counts as present.")
@click.option("--split", type=click.Choice(["train", "validation", "test"]), help="Score this split only.")
def _tags(format: str, **options: Any) -> None:
    """F1, mAP and accuracy, with 95% intervals."""
    print_metrics(audiotk.score_tags(**options), format)


@score.command("captions")
@_scoring
@click.option("--java/--no-java", default=True, help="Add METEOR, SPICE and SPIDEr where their tools can run.")
def _captions(format: str, **options: Any) -> None:
    """BLEU, ROUGE-L and CIDEr-D, with 95% intervals."""
    found = audiotk.score_captions(**options)
    missing = [key for key in ("cider_d", "meteor", "spice", "spider") if key not in found and format == "table"]
    print_metrics({**found, **dict.fromkeys(missing)}, format)


@score.command("events")
@_scoring
@click.option("--durations", metavar="FILE", help="A table of filename and duration: adds PSDS.")
@click.option("--scores", metavar="DIR", help="What `detect --format scores` wrote: adds PSDS over all thresholds.")
def _events(format: str, **options: Any) -> None:
    """Event and segment F1, with 95% intervals, and PSDS."""
    print_metrics(audiotk.score_events(**options), format)
