"""What names a cell: all that changes its weights, and nothing else."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from audiotk import registry
from audiotk.files import digest, file_digest
from audiotk.models.storage import stored_weights_digest
from audiotk.recipes.training import DETECTION_SETTINGS
from audiotk.runs import suiting
from audiotk.source import modules_digest, source_digest
from audiotk.training.selection import selecting_metric

if TYPE_CHECKING:
    from audiotk.runs.cells import Cell

_KEY_LENGTH = 12
_TRAINING_MODULE = "audiotk.training.fitting"
# These act after the training, or stand in the key in another form.
_NOT_OF_THE_WEIGHTS = {*DETECTION_SETTINGS, "calibrate", "review", "objective", "teacher"}


def identity(kind: str, spec: Any) -> dict[str, Any]:
    """A resolved spec, with its files standing for their content and its class for its code."""
    if "name" not in spec:  # a saved model
        return {"weights": stored_weights_digest(Path(spec["path"]))}
    described = dict(spec)
    for key, value in registry.options_in(kind, spec):
        if isinstance(value, Path) and value.exists():
            described[key] = file_digest(value)
    described["source"] = source_digest(registry.class_of(kind, spec))
    return described


def cell_key(cell: "Cell") -> str:
    recipe = cell.recipe
    if recipe.model.pretrained is not None:
        return digest(_pretrained_identity(recipe.model.pretrained))[:_KEY_LENGTH]
    network = recipe.model.network()
    network.pop("search", None)
    makings = {
        "task": recipe.task,
        "data": _data_identity(cell),
        "model": {kind: identity(kind, spec) for kind, spec in network.items()},
        "suited": [recipe.model.frame_step, recipe.model.window, recipe.model.band],
        "init": recipe.model.init and identity("pretrained", recipe.model.init),
        "train": _train_identity(cell),
        "seed": recipe.seed,
        "code": modules_digest(_TRAINING_MODULE, suiting.__name__, cell.task.training_module),
    }
    return digest(makings)[:_KEY_LENGTH]


def data_digest(cell: "Cell") -> str:
    """The part of the key that follows the training clips. It is empty if nothing is trained."""
    return digest(_data_identity(cell)) if cell.trains else ""


def _pretrained_identity(spec: Any) -> Any:
    """Its cell is a copy of the whole model, detector included."""
    if "name" in spec:
        return identity("pretrained", spec)
    return file_digest(Path(spec["path"]))


def _data_identity(cell: "Cell") -> Any:
    if cell.splits is None:  # a dry run without the data
        return [cell.recipe.data, cell.recipe.train.validation, cell.fold]
    fingerprints = cell.splits.fingerprints
    dataset = registry.class_of("dataset", cell.recipe.data)
    synthesis = source_digest(dataset) if dataset.is_synthetic else None
    return [fingerprints["train"], fingerprints["validation"], cell.output_names, synthesis]


def _train_identity(cell: "Cell") -> dict[str, Any]:
    settings = cell.recipe.train
    left_out = {"validation", *_NOT_OF_THE_WEIGHTS, *cell.task.unused_settings}
    train = settings.model_dump(mode="json", exclude=left_out, exclude_none=True)
    for key in ("augmentations", "frozen_augmentations"):
        if key in train:
            train[key] = [identity("augmentation", spec) for spec in train[key]]
    objective = settings.objective_spec(cell.recipe.task)
    train["objective"] = identity("objective", objective)

    metric = selecting_metric(settings.select, cell.task, registry.class_of("objective", objective))
    if metric is not None:  # then it, and whatever makes its predictions, choose the epoch
        predicted_by = cell.task.predicted_by(cell.recipe, metric.compares)
        train["select"] = [settings.select, source_digest(type(metric)), predicted_by]
    return train
