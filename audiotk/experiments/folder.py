"""The run folder: one run at a time, and never over someone else's files."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from audiotk.errors import AudiotkError, ExportError
from audiotk.export.onnx_file import export_onnx
from audiotk.files import exclusive, file_digest, remove_partials, replacing, set_aside, writing
from audiotk.models.storage import load_model

log = logging.getLogger("audiotk")
MODEL_FILES = ("model.onnx", "model.safetensors")
RESULT_FILES = ("recipe.yaml", "metrics.json", "report.html", "predictions.csv", "submission.csv", "results")


@contextmanager
def claimed(run: Path) -> Iterator[None]:
    if not (run / "cells").is_dir():
        for name in (*MODEL_FILES, *RESULT_FILES):
            if (run / name).exists():
                raise AudiotkError(f"{run} is not a run folder, and its {name} would be replaced. Choose another.")
    with writing(run):
        (run / "cells").mkdir(parents=True, exist_ok=True)
    with exclusive(run / ".lock", f"Another run is using {run}. Wait for it, or choose another folder."):
        remove_partials(run, run / "results")
        yield


def publish_model(cell: Path | None, run: Path) -> None:
    """Put a cell's model, or none, at the top of the run folder. Earlier ones stay in their cells."""
    if cell is not None and not (cell / "model.onnx").exists():
        log.info("Exporting to ONNX")
        remove_partials(cell)
        try:
            export_onnx(load_model(cell / "model.safetensors"), cell / "model.onnx")
        except ExportError as error:
            log.warning("%s\nThe run has no model.onnx, so `load` will use its PyTorch weights.", error)
    stale = [name for name in MODEL_FILES if cell is None or not _same(cell / name, run / name)]
    for name in stale:  # all go first, so that the two files never come from different trainings
        _retire(run / name)
    for name in reversed(stale):
        if cell is not None and (cell / name).exists():
            with replacing(run / name) as partial:
                shutil.copyfile(cell / name, partial)


def _same(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and file_digest(first) == file_digest(second)


def _retire(path: Path) -> None:
    """Remove a published file; but one that no cell holds, such as the user's own export, is set aside."""
    if any(_same(path, copy) for copy in path.parent.glob(f"cells/**/{path.name}")):
        path.unlink()
    set_aside(path)
