"""Commands that make models."""

from typing import TYPE_CHECKING, Any

import click

import audiotk
from audiotk.cli.shared import (
    detector_option,
    device_option,
    overrides_argument,
    print_metrics,
    scheduler_option,
    weights_option,
    with_options,
)
from audiotk.errors import AudiotkError, listing, printable

if TYPE_CHECKING:
    from audiotk.running import RunResult


_running = with_options(
    click.option("--dry-run", is_flag=True, help="Check, list the cells, and train nothing."),
    device_option,
    click.option(
        "--workers", type=click.IntRange(1), help="Processes for the cells.  [default: one a core]"
    ),
    scheduler_option,
)


@click.command()
@click.argument("recipe")
@overrides_argument
@click.option("--out", metavar="DIR", help="The run folder.  [default: runs/RECIPE]")
@_running
def run(recipe: str, overrides: tuple[str, ...], **options: Any) -> None:
    """Run a recipe: a file, or a name from `audiotk list recipe`.

    Running it again resumes. An override's key is a dotted path, and its value is YAML.
    """
    _print_result(audiotk.run(recipe, overrides, **options), options["dry_run"])


@click.command()
@click.argument("data")
@overrides_argument
@click.option("--out", metavar="DIR", required=True, help="The run folder.")
@_running
def train(data: str, overrides: tuple[str, ...], **options: Any) -> None:
    """Train on a manifest, or on a folder of class folders."""
    _print_result(audiotk.train(data, overrides, **options), options["dry_run"])


def _print_result(result: "RunResult", dry_run: bool) -> None:
    if not result.writer:
        return
    if dry_run:
        if not result.cells:
            click.echo("Nothing to train.")
        for cell in result.cells:
            click.echo(f"{cell.key}  {cell.state:7}  {printable(cell.title)}")
        return
    if result.tables:
        click.echo(result.tables, nl=False)
    else:
        print_metrics(result.metrics)
    click.echo(f"\nReport: {result.folder / 'report.html'}")
    if result.next_steps:
        click.echo(f"\n{result.next_steps}")
    failed = [cell for cell in result.cells if cell.state == "failed"]
    if failed:
        reasons = [f"{cell.title}: {result.failures[cell.key]}" for cell in failed]
        raise AudiotkError(
            f"{len(failed)} cells failed. The same command tries them again.{listing(reasons)}"
        )


@click.command()
@click.argument("model")
@click.argument("data")
@overrides_argument
@click.option(
    "--out", metavar="NEW", required=True, help="A folder, or a .onnx or .safetensors file."
)
@detector_option
@weights_option
@device_option
def calibrate(model: str, data: str, overrides: tuple[str, ...], **options: Any) -> None:
    """Fit a finished model's detector on labelled recordings, with no training."""
    calibrated = audiotk.calibrate(model, data, overrides, **options)
    _print_settings(calibrated.info.make_detector())
    click.echo(f"Wrote {options['out']}, with these settings.")


def _print_settings(detector: audiotk.Detector) -> None:
    """A row for each class, and then the settings that the classes share."""
    from tabulate import tabulate

    columns: dict[str, Any] = {
        "class": [printable(label) for label in detector.labels],
        "threshold": detector.thresholds.tolist(),
    }
    shared = []
    for name, value in detector.state.items():
        if isinstance(value, list) and len(value) == len(detector.labels):
            columns[name] = value
        elif value is not None:
            shared.append(f"{name}: {value}")
    click.echo(tabulate(columns, "keys", floatfmt=".4g", disable_numparse=[0]))
    for line in shared:
        click.echo(line)


@click.command()
@click.argument("model")
@click.argument("out", metavar="OUT.onnx")
@weights_option
@click.option(
    "--precision", type=click.Choice(["fp32", "fp16", "int8"]), default="fp32", show_default=True
)
@click.option(
    "--calibrate",
    metavar="AUDIO",
    multiple=True,
    help="Typical audio, a file or folder. int8 needs it.",
)
def export(model: str, out: str, **options: Any) -> None:
    """Write a model as one ONNX file, checked against PyTorch."""
    for name, value in audiotk.export_onnx(model, out, **options).items():
        click.echo(f"{name.replace('_', ' ')}: {value:.3g}")
    click.echo(f"Wrote {out}")


@click.command()
@click.argument("out")
@overrides_argument
@click.option(
    "--events", metavar="PATH", help="Class folders or a manifest.  [default: built-in sounds]"
)
@click.option(
    "--backgrounds", metavar="PATH", help="A folder of recordings.  [default: built-in noise]"
)
def synth(out: str, overrides: tuple[str, ...], **sources: Any) -> None:
    """Write soundscapes and their labels into the new folder OUT.

    The keys are the options of the soundscapes dataset, such as train=300 polyphony=[0,3].
    """
    from audiotk.recipes.overrides import parse_overrides

    options = sources | parse_overrides(overrides)
    written = audiotk.synthesise(out, **options)
    click.echo(f"Wrote {written}")
