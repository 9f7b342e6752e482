"""A recipe as cells: trainings named by a hash of their settings and data."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from audiotk import registry
from audiotk.data.captions import build_vocabulary
from audiotk.data.clips import Clip, class_names
from audiotk.data.splits import Splits, fold_names, make_splits
from audiotk.errors import AudiotkError, unknown
from audiotk.experiments.schema import Recipe
from audiotk.files import digest, file_digest
from audiotk.options import checked_options


@dataclass
class Cell:
    recipe: Recipe
    fold: str | None
    splits: Splits | None
    """None in a dry run whose data is not at hand."""

    @property
    def title(self) -> str:
        parts = [spec["name"] for spec in self.recipe.model.components().values()]
        return " ".join([*parts, f"seed={self.recipe.seed}", *([f"fold={self.fold}"] if self.fold else [])])

    @cached_property
    def names(self) -> list[str]:
        """The labels or the vocabulary that the model will have."""
        assert self.splits is not None
        if self.recipe.task == "captioning":
            return build_vocabulary(caption for clip in self.splits.train for caption in clip.captions)
        return class_names(clip for side in vars(self.splits).values() for clip in side)

    @cached_property
    def key(self) -> str:
        """Changes with anything that changes the trained weights, and with nothing else."""
        recipe, splits = self.recipe, self.splits
        data = (
            [fingerprint(splits.train), fingerprint(splits.validation), self.names]
            if splits
            else [recipe.data, self.fold]
        )
        model = {kind: identity(kind, spec) for kind, spec in recipe.model.components().items() if kind != "search"}
        augmentations = [identity("augmentation", spec) for spec in recipe.train.augmentations]
        train = recipe.train.model_dump(mode="json") | {"augmentations": augmentations}
        return digest([recipe.task, data, model, train, recipe.seed, recipe.about])[:12]

    @property
    def held_out(self) -> list[Clip]:
        """The clips that the cell is evaluated on. A tagger has no use for unlabelled ones."""
        clips = self.splits.held_out if self.splits else []
        return [clip for clip in clips if clip.labels is not None or self.recipe.task == "captioning"]


def fingerprint(clips: Iterable[Clip]) -> str:
    return digest([(clip.audio.fingerprint(), clip.labels, clip.events, clip.captions) for clip in clips])


def identity(kind: str, spec: Any) -> dict[str, Any]:
    """A resolved spec, with files standing for their content. So does a plugin's source: its author edits it."""
    entry = registry.find(kind, spec["name"])
    component = entry.load()
    options = checked_options(component, {key: value for key, value in spec.items() if key != "name"}, kind)
    files = {key: file_digest(value) for key, value in options if isinstance(value, Path) and value.is_file()}
    source = getattr(inspect.getmodule(component), "__file__", None)
    if source and not entry.plugin.startswith("audiotk ") and Path(source).is_file():
        files["source"] = file_digest(Path(source))
    return spec | files


def expand(recipe: Recipe, *, dry_run: bool) -> list[Cell]:
    """One cell for each fold, or a single one. A dry run downloads nothing."""
    dataset = registry.build("dataset", recipe.data)
    clips = dataset.clips() if dataset.is_local() or not dry_run else None
    available = list(dataset.folds) if clips is None else fold_names(clips)
    folds: list[str | None] = [None]
    if isinstance(recipe.folds, list):
        folds = [str(fold) for fold in recipe.folds] or folds
        for fold in recipe.folds if clips is not None else ():
            if str(fold) not in available:
                raise unknown("fold", str(fold), available)
    elif recipe.folds and len(available) > 1:
        folds = list(available)
    if clips is not None and recipe.task == "captioning" and not any(clip.captions for clip in clips):
        raise AudiotkError("No clip has a caption. A manifest needs `caption`, or `caption_1`, `caption_2` and so on.")
    if clips is not None and recipe.task == "tagging" and not class_names(clips):
        raise AudiotkError("No clip has a label. A manifest needs a `label` or `labels` column.")
    return [Cell(recipe, fold, make_splits(clips, recipe.train.validation, fold) if clips else None) for fold in folds]
