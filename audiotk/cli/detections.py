"""Commands that read a scan's events back."""

import sys
from typing import Any

import click

import audiotk
from audiotk.cli.scoring import label_file_options
from audiotk.cli.shared import clock_pattern_option, with_options
from audiotk.errors import printable


def _or_none(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> Any:
    return values or None


def _event_options(audio_help: str) -> Any:
    return with_options(
        click.argument("events"),
        click.option("--audio", metavar="PATH", multiple=True, callback=_or_none, help=audio_help),
        click.option(
            "--classes",
            metavar="A,B",
            multiple=True,
            callback=_or_none,
            help="Only these classes. It may be repeated.",
        ),
        click.option("--min-score", type=float, help="Leave out the events that score less."),
    )


@click.command()
@click.option(
    "--by",
    type=click.Choice(["file", "hour", "day", "hour-of-day"]),
    default="hour",
    show_default=True,
)
@_event_options("What was scanned: adds the time recorded, and the periods with no events.")
@clock_pattern_option
@click.option("--timezone", metavar="ZONE", help="Convert the times, to Europe/Paris or +02:00.")
@click.option(
    "--format",
    type=click.Choice(["table", "csv", "tsv", "jsonl"]),
    help="By default --out's suffix, or table.",
)
@click.option("--out", metavar="FILE", help="In place of standard output.")
@click.option("--plot", metavar="FILE", help="Draw the counts in this .png, .svg or .pdf file.")
@label_file_options
def summary(**options: Any) -> None:
    """Count events by file, hour, day or hour of the day."""
    counted = audiotk.summarise(**options)
    if options["out"] is None:
        format = options["format"] or "table"
        click.echo(counted.text(format), nl=False)
        totals = [f"{printable(label)}: {count}" for label, count in counted.totals().items()]
        if totals and format == "table":
            click.echo(f"\nIn all, {'; '.join(totals)}")
    if counted.left_out:
        sys.exit(1)


@click.command()
@click.option("--out", metavar="DIR", required=True, help="Where the class folders go.")
@_event_options("Where the recordings are, if the table's paths do not lead there.")
@click.option("--top", type=int, metavar="N", help="Only the N best of each class.")
@click.option(
    "--context",
    type=float,
    default=1.0,
    show_default=True,
    metavar="S",
    help="Seconds to add before and after each event.",
)
@click.option(
    "--max-duration",
    type=float,
    default=60.0,
    show_default=True,
    metavar="S",
    help="Cut a longer clip into equal parts.",
)
@label_file_options
def clips(**options: Any) -> None:
    """Write events as audio files, in class folders."""
    written = audiotk.write_clips(**options)
    files = {clip.path for clip in written.clips}
    labels = {clip.label for clip in written.clips}
    click.echo(f"{len(files)} clips of {len(labels)} classes are in {options['out']}")
    if written.failures:
        sys.exit(1)
