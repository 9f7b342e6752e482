"""Commands that run a model over audio."""

import logging
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Any

import click

import audiotk
from audiotk import defaults
from audiotk.cli.shared import (
    clock_pattern_option,
    detector_option,
    device_option,
    scheduler_option,
    weights_option,
    with_options,
)

log = logging.getLogger("audiotk")


def _scan_options(task: str) -> Callable[[Any], Any]:
    """What every scanning command takes."""
    usual_model = defaults.model_for(task)
    model_default: dict[str, Any]
    if usual_model:
        model_default = {"default": usual_model}
    else:
        model_default = {"required": True}
    usual_format = defaults.format_for(task)
    return with_options(
        click.argument("audio", nargs=-1, required=True),
        click.option(
            "--model",
            help="A run folder, a model file or a pretrained name.",
            show_default=True,
            **model_default,
        ),
        weights_option,
        click.option(
            "--format",
            metavar="NAME",
            help=f"From `audiotk list format`. By default --out's suffix, or {usual_format}.",
        ),
        click.option(
            "--out",
            metavar="PATH",
            help="A file, or a folder for a file each. An interrupted scan then resumes.",
        ),
        device_option,
        scheduler_option,
    )


def _scan(
    task: Any, audio: tuple[str, ...], model: str, weights: str | None, device: Any, **options: Any
) -> None:
    """`options` are the command's other options, named as `write_scan`'s keywords are."""
    loaded = audiotk.load(model, device=device, weights=weights, n_best=options.get("n_best"))
    _warn_if_unfitted(loaded, options.get("detector"))
    failed_files = audiotk.write_scan(loaded, audio, task, **options)
    if failed_files:
        sys.exit(1)


def _warn_if_unfitted(model: audiotk.Model, detector: Any) -> None:
    own = model.info.detector
    if own and own.curves and detector not in (None, own.name):
        log.warning(
            "This model's %s was fitted, but --detector runs with its starting settings. "
            "`audiotk calibrate --detector` fits it.",
            own.name,
        )


@click.command()
@_scan_options("tag")
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help="Keep the N best.  [default: 5 in a table, else all]",
)
def tag(**options: Any) -> None:
    """Say what is heard in files and folders."""
    _scan("tag", **options)


def _parse_thresholds(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float] | None:
    """By label; a bare value has the label `""`."""
    thresholds = {}
    for text in texts:
        label, _, value = text.rpartition("=")
        thresholds[label.strip()] = click.FLOAT(value)
    return thresholds or None


def _parse_start(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> datetime | None:
    if text is None:
        return None
    if text == "now":
        return datetime.now().astimezone()
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("expected `now`, or a time such as 2024-01-01T05:00:00") from None


@click.command()
@_scan_options("detect")
@click.option(
    "--classes", metavar="A,B", multiple=True, help="Only these classes. It may be repeated."
)
@click.option(
    "--threshold",
    metavar="[LABEL=]VALUE",
    multiple=True,
    callback=_parse_thresholds,
    help="In place of the model's own, for all classes or for one. It may be repeated.",
)
@click.option(
    "--merge-gap", type=float, metavar="S", help="Join a class's events up to S seconds apart."
)
@click.option("--min-duration", type=float, metavar="S", help="Then drop events under S seconds.")
@click.option(
    "--precision-target", type=float, help="Thresholds that gave this precision on held-out clips."
)
@click.option(
    "--false-alarms-per-hour",
    type=float,
    help="Thresholds that gave at most so many, for each class.",
)
@click.option(
    "--delay",
    type=float,
    metavar="S",
    help="Let live sound wait at most S seconds for its window.  [default: nearly a window]",
)
@click.option(
    "--clock", is_flag=True, help="Add each event's clock time, from its file's metadata or name."
)
@clock_pattern_option
@click.option(
    "--clock-start",
    metavar="TIME",
    callback=_parse_start,
    help="When the one recording or pipe began: `now`, or as in 2024-01-01T05:00:00.",
)
@detector_option
@click.option("--plot", metavar="DIR", help="Draw each file's spectrogram, scores and events here.")
@click.option("--references", metavar="PATH", help="Labels with times, to draw in the plots too.")
def detect(classes: tuple[str, ...], **options: Any) -> None:
    """Say when each sound is heard.

    With - or a named pipe as AUDIO, listen to WAV as it arrives, and give events as they end.
    """
    _scan("detect", classes=classes or None, **options)


@click.command()
@_scan_options("embed")
@click.option(
    "--window", type=float, metavar="S", help="One for each S seconds, overlapping by half."
)
def embed(**options: Any) -> None:
    """Write one embedding for each file, or for each window."""
    _scan("embed" if options["window"] is None else "embed_windows", **options)


@click.command()
@_scan_options("caption")
@click.option(
    "--n-best", type=click.IntRange(1), metavar="N", help="Give the N best, with their scores."
)
def caption(**options: Any) -> None:
    """Describe files in words; long ones window by window."""
    _scan("caption", **options)
