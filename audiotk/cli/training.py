"""Commands that make models."""

from typing import TYPE_CHECKING, Any

import click

import audiotk
from audiotk.cli.shared import device_option, overrides_argument, print_metrics, weights_option

if TYPE_CHECKING:
    from audiotk.experiments.runner import RunResult

dry_run_option = click.option("--dry-run", is_flag=True, help="List the cells, and do nothing.")


@click.command()
@click.argument("recipe")
@overrides_argument
@click.option("--out", metavar="DIR", help="The run folder.  [default: runs/RECIPE]")
@dry_run_option
@device_option
def run(recipe: str, overrides: tuple[str, ...], **options: Any) -> None:
    """Run a recipe: a file, or a name from `audiotk list recipe`.

    Running it again resumes. An override's key is a dotted path, and its value is YAML.
    """
    _print_result(audiotk.run(recipe, overrides, **options), options["dry_run"])


@click.command()
@click.argument("data")
@overrides_argument
@click.option("--out", metavar="DIR", required=True, help="The run folder.")
@dry_run_option
@device_option
def train(data: str, overrides: tuple[str, ...], **options: Any) -> None:
    """Train on a manifest, or on a folder of class folders."""
    _print_result(audiotk.train(data, overrides, **options), options["dry_run"])


def _print_result(result: "RunResult", dry_run: bool) -> None:
    if dry_run:
        for cell in result.cells:
            click.echo(f"{cell.key}  {cell.state:7}  {cell.title}")
        return
    if result.tables:
        click.echo(result.tables, nl=False)
    else:
        print_metrics(result.metrics)
    click.echo(f"\nReport: {result.folder / 'report.html'}")
    if result.next_steps:
        click.echo(f"\n{result.next_steps}")


@click.command()
@click.argument("model")
@click.argument("out", metavar="OUT.onnx")
@weights_option
@click.option("--precision", type=click.Choice(["fp32", "fp16", "int8"]), default="fp32", show_default=True)
@click.option("--calibrate", metavar="AUDIO", multiple=True, help="Typical audio, a file or folder. int8 needs it.")
def export(model: str, out: str, **options: Any) -> None:
    """Write a model as one ONNX file, checked against PyTorch."""
    for name, value in audiotk.export_onnx(model, out, **options).items():
        click.echo(f"{name.replace('_', ' ')}: {value:.3g}")
    click.echo(f"Wrote {out}")
