"""The `audiotk` command. Each subcommand parses, calls one public function, and prints."""

import io
import logging
import os
import sys
from typing import Any

import click

from audiotk.cli import detections, finding, gpu, inference, plugins, reviewing, scoring, training
from audiotk.errors import AudiotkError, printable

_INTERRUPTED_STATUS = 130  # as a shell reports Ctrl-C


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(_printable_lines(record.getMessage()), err=True)


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def _prepare_stdout() -> None:
    """A pipe gets UTF-8, as a file does, whatever the locale. A terminal keeps its encoding."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        logger = logging.getLogger("audiotk")
        handler = _Messages()
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        _prepare_stdout()
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has left, as `head` does
        except (AudiotkError, OSError) as error:
            raise click.ClickException(_printable_lines(str(error))) from error
        except KeyboardInterrupt:
            click.echo(
                "\nInterrupted. For a run, or a scan with --out, the same command resumes.",
                err=True,
            )
            sys.stdout.flush()
            # No waiting: threads may be deep in a model, and every file is safe to abandon.
            os._exit(_INTERRUPTED_STATUS)
        finally:
            logger.removeHandler(handler)


@click.group(
    cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="audiotk")
def main() -> None:
    """Tag, time and caption sounds. Start with: audiotk run quickstart"""


for command in (
    training.run,
    training.train,
    training.calibrate,
    training.export,
    training.synth,
    inference.tag,
    inference.detect,
    inference.caption,
    inference.embed,
    finding.find,
    reviewing.review,
    detections.summary,
    detections.clips,
    scoring.score,
    plugins.list_,
    plugins.check,
    gpu.check_gpu,
):
    main.add_command(command)
