"""Training a model on clips."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from audiotk import registry
from audiotk.data.captions import caption_words
from audiotk.data.clips import Clip, Dataset, class_names
from audiotk.data.manifest import read_clips
from audiotk.data.splits import Splits, audit, make_splits
from audiotk.errors import AudiotkError, listing
from audiotk.files import StrPath
from audiotk.inference.runtime import Device
from audiotk.memory import Memory
from audiotk.models.base import AudioModel, require
from audiotk.models.captioner import Captioner
from audiotk.models.interfaces import SpectrogramEncoder
from audiotk.models.runtime import torch_device
from audiotk.models.tagger import Tagger
from audiotk.options import validate
from audiotk.training.batch import Augmentation
from audiotk.training.captioning import CaptioningObjective
from audiotk.training.examples import Examples, require_readable
from audiotk.training.hardware import keep_freed_memory, mixed_precision
from audiotk.training.loop import History, Trainer
from audiotk.training.settings import TrainSettings
from audiotk.training.stages import Route
from audiotk.training.tagging import TaggingObjective
from audiotk.training.teacher import MeanTeacher

log = logging.getLogger("audiotk")
_SCALER_CLIPS = 5000


def fit(
    model: AudioModel,
    data: StrPath | Dataset | Sequence[Clip],
    *,
    augmentations: Sequence[Augmentation | registry.Spec] = (),
    seed: int = 0,
    device: Device = "auto",
    **settings: Any,
) -> History:
    """Train `model` in place on a manifest, class folders, a dataset or clips. Test clips are left alone.

    `settings` are those of a recipe's `train` section. Returns each epoch's figures.
    """
    checked = validate(TrainSettings, settings, "the arguments of fit")
    if isinstance(data, str | os.PathLike):
        data = read_clips(Path(data))
    splits = make_splits(data.clips() if isinstance(data, Dataset) else data, checked.validation)
    audit(splits)
    return fit_splits(require(model, AudioModel), splits, checked, augmentations, seed=seed, device=device)


def fit_splits(
    model: AudioModel,
    splits: Splits,
    settings: TrainSettings,
    augmentations: Sequence[Augmentation | registry.Spec],
    *,
    seed: int,
    device: Device,
    memory: Memory | None = None,
    checkpoint: Path | None = None,
) -> History:
    """The model trains on `device`, and is back on the CPU afterwards."""
    target = torch_device(device)
    try:
        with torch.random.fork_rng(devices=[target] if target.type == "cuda" else []):
            trainer = prepare_trainer(model.to(target), splits, settings, augmentations, seed, memory or Memory())
            return trainer.run(checkpoint)
    except torch.OutOfMemoryError as error:
        raise AudiotkError(
            f"The GPU ran out of memory. Lower train.batch_size (now {settings.batch_size}); "
            "raising train.accumulate keeps the total batch the same."
        ) from error
    finally:
        model.cpu().eval()


def prepare_trainer(
    model: AudioModel,
    splits: Splits,
    settings: TrainSettings,
    augmentations: Sequence[Augmentation | registry.Spec],
    seed: int,
    memory: Memory,
) -> Trainer:
    """Read the clips, and fit the model's scaler and window length to them."""
    if not splits.train:
        raise AudiotkError("No clip is left to train on: check the `split` and `fold` columns.")
    keep_freed_memory()
    encoder, labels = model.encoder, model.labels
    built = [a if isinstance(a, Augmentation) else registry.build("augmentation", a) for a in augmentations]
    precision = mixed_precision(next(model.parameters()).device) if settings.precision == "auto" else None
    route = Route(encoder, built, precision, settings.mask)
    captioning = isinstance(model, Captioner)
    splits = _captioned(splits, built) if captioning else _labelled(splits, labels, settings)
    stage = route.last_fixed_stage()
    training = Examples(splits.train, encoder, stage, labels, memory)
    validation = Examples(
        splits.validation, encoder, Route(encoder, mask=settings.mask).last_fixed_stage(), labels, memory
    )
    require_readable(training, validation)
    if isinstance(encoder, SpectrogramEncoder) and not encoder.frozen:
        chosen = np.random.default_rng(0).permutation(len(training))[:_SCALER_CLIPS].tolist()
        encoder.fit_scaler(Route(encoder).advance(training.batch([i]), "spectrum").values[0] for i in chosen)
    seconds = training.lengths * training.step
    # The longest clip, unless it is an outlier; and long enough for windows to overlap by whole frames.
    model.clip_seconds = round(float(max(min(seconds.max(), 2 * np.median(seconds)), 8 * encoder.frame_step)), 4)
    if isinstance(model, Tagger) and settings.smoothing:
        model.smoothing = [int(settings.smoothing / encoder.frame_step) | 1] * len(labels)
    objective: type = CaptioningObjective if captioning else MeanTeacher if settings.teacher else TaggingObjective
    return Trainer(objective(model, route, settings), training, validation, seed)


def _captioned(splits: Splits, augmentations: list[Augmentation]) -> Splits:
    if bare := [clip.name for clip in splits.train + splits.validation if not any(map(caption_words, clip.captions))]:
        raise AudiotkError(f"These clips have no caption, in a column such as `caption`:{listing(bare)}")
    if unfit := [type(augmentation).__name__ for augmentation in augmentations if not augmentation.keeps_captions]:
        raise AudiotkError(f"After {' or '.join(unfit)} a clip's caption would no longer be true. Remove it.")
    return splits


def _labelled(splits: Splits, labels: list[str], settings: TrainSettings) -> Splits:
    if strangers := sorted(set(class_names(splits.train + splits.validation)) - set(labels)):
        raise AudiotkError(f"The clips have labels that the model lacks:{listing(strangers)}")
    train, validation = ([c for c in side if c.labels is not None] for side in (splits.train, splits.validation))
    if not class_names(train):
        raise AudiotkError("No training clip has a label. A manifest needs a `label` or `labels` column.")
    if settings.teacher is not None:
        train = splits.train
    elif len(train) < len(splits.train):
        log.warning(
            "%d unlabelled clips are left out: only train.teacher can use them.", len(splits.train) - len(train)
        )
    return replace(splits, train=train, validation=validation)
