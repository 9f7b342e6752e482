"""Taking a run folder: one run at a time, and never over someone else's results."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from audiotk.errors import AudiotkError
from audiotk.files import digest, exclusive, remove_partials, write_json, writing
from audiotk.recipes.reading import read_recipe
from audiotk.recipes.resolving import resolve_recipe
from audiotk.recipes.schema import Recipe
from audiotk.recipes.training import DETECTION_SETTINGS
from audiotk.runs.cells import Cell
from audiotk.runs.folder import ONNX, WEIGHTS
from audiotk.runs.keys import data_digest

log = logging.getLogger("audiotk")
_RUN_FILES = (
    *(ONNX, WEIGHTS, "recipe.yaml", "metrics.json", "report.html"),
    *("predictions.csv", "submission.csv", "results"),
)
_NOT_OF_THE_TRAINING = {
    "model": {"search", "detector"},
    "train": {*DETECTION_SETTINGS, "calibrate", "review"},
}


@contextmanager
def claimed(run: Path, cells: Sequence[Cell]) -> Iterator[None]:
    if not (run / "cells").is_dir():
        for name in _RUN_FILES:
            if (run / name).exists():
                raise AudiotkError(
                    f"{run} is not a run folder, and its {name} would be replaced. Choose another."
                )
    with writing(run):
        (run / "cells").mkdir(parents=True, exist_ok=True)
    busy = f"Another run is using {run}. Wait for it, or choose another folder."
    with exclusive(run / ".lock", busy):
        _require_same_recipe(run, cells)
        remove_partials(run, run / "results", run / "cells")
        yield


def _require_same_recipe(run: Path, cells: Sequence[Cell]) -> None:
    """A recipe may go on with new data, code or tests, or grow by new cells.

    It may not take another's place.
    """
    record = run / "cells" / "recipe.json"
    keys = sorted({cell.key for cell in cells})
    data = sorted({data_digest(cell) for cell in cells})
    before = json.loads(record.read_bytes()) if record.exists() else {}
    earlier = [run / "cells" / key for key in before.get("cells", ()) if key not in keys]
    dropped = [folder for folder in earlier if (folder / WEIGHTS).exists()]
    trainings = {_training_digest(cell.recipe) for cell in cells}
    for folder in dropped:
        if not _is_among(folder, trainings, cells):
            raise AudiotkError(
                f"{run} holds the results of another recipe, or of other settings. "
                "Choose another folder."
            )
    if dropped:
        if set(before.get("data", ())) <= set(data):
            changed = "A component's code or weights, or audiotk's own training, has changed"
        else:
            changed = "The clips or their labels have changed"
        log.warning("%s, so this trains again. The earlier model stays in %s", changed, dropped[0])
    write_json(record, {"cells": keys, "data": data})


def _is_among(folder: Path, trainings: set[str], cells: Sequence[Cell]) -> bool:
    """Resolving the cell's recipe again gives it the settings that later releases have added."""
    path = folder / "recipe.yaml"
    if not path.exists():  # a copy of a pretrained model
        return any(not cell.trains for cell in cells)
    try:
        return _training_digest(resolve_recipe(read_recipe(path), str(path))) in trainings
    except AudiotkError:
        return False


def _training_digest(recipe: Recipe) -> str:
    included = {"task", "data", "model", "train", "seed"}
    return digest(recipe.model_dump(mode="json", include=included, exclude=_NOT_OF_THE_TRAINING))
