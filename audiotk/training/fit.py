"""Training a model on clips."""

import logging
import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from audiotk import registry
from audiotk.data.captions import caption_words
from audiotk.data.clips import Clip, Dataset, class_names
from audiotk.data.manifest import read_clips
from audiotk.data.sounds import noise_clips
from audiotk.data.splits import Splits, audit, make_splits
from audiotk.errors import AudiotkError, listing
from audiotk.files import StrPath
from audiotk.inference.runtime import Device
from audiotk.memory import Memory
from audiotk.models import distributed
from audiotk.models.base import AudioModel, require
from audiotk.models.captioner import Captioner
from audiotk.models.interfaces import SpectrogramEncoder
from audiotk.models.runtime import torch_device
from audiotk.models.tagger import Tagger
from audiotk.options import validate
from audiotk.training.batch import Augmentation
from audiotk.training.calibration import calibrate
from audiotk.training.captioning import CaptioningObjective
from audiotk.training.examples import Examples, require_readable
from audiotk.training.hardware import keep_freed_memory, mixed_precision
from audiotk.training.loop import History, Trainer
from audiotk.training.review import doubtful_labels
from audiotk.training.settings import TrainSettings
from audiotk.training.stages import Route
from audiotk.training.tagging import TaggingObjective
from audiotk.training.teacher import MeanTeacher

log = logging.getLogger("audiotk")
_SCALER_CLIPS = 5000


class Trained(NamedTuple):
    history: History
    suspects: list[dict[str, Any]]
    """The clips whose labels the model doubts most, if the settings asked for a `review`."""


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
    return fit_splits(
        require(model, AudioModel), replace(splits, test=[]), checked, augmentations, seed=seed, device=device
    ).history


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
) -> Trained:
    """The model trains on `device`, and is back on the CPU afterwards."""
    target = torch_device(device)
    distributed.join(target)
    try:
        with torch.random.fork_rng(devices=[torch.cuda.current_device()] if target.type == "cuda" else []):
            trainer = prepare_trainer(model.to(target), splits, settings, augmentations, seed, memory or Memory())
            history = trainer.run(checkpoint)
            if isinstance(model, Tagger) and settings.calibrate and len(trainer.validation):
                calibrate(model, trainer.validation)
            return Trained(history, _suspects(trainer))
    except torch.OutOfMemoryError as error:
        raise AudiotkError(
            f"The GPU ran out of memory. Lower train.batch_size (now {settings.batch_size}); "
            "raising train.accumulate keeps the total batch the same."
        ) from error
    finally:
        model.cpu().eval()


def _suspects(trainer: Trainer) -> list[dict[str, Any]]:
    """A training clip is judged by its mean score along the way: by the end, a wrong label may have been learned."""
    if not trainer.progress.training_scores:
        return []
    sets = trainer.training, trainer.validation
    scores = np.vstack([torch.stack(trainer.progress.training_scores).mean(0), trainer.objective.clip_scores(sets[1])])
    return doubtful_labels([clip for own in sets for clip in own.clips], scores, trainer.training.labels)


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
    if encoder.frozen and settings.frozen_augmentations is not None:
        augmentations = settings.frozen_augmentations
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
    require_readable(training, validation, also=splits.test)
    if settings.noise_clips and not captioning:
        noises = noise_clips(
            math.ceil(settings.noise_clips * len(training)), np.median(training.lengths) * training.step
        )
        training = Examples([*training.clips, *noises], encoder, stage, labels, memory)
    if isinstance(encoder, SpectrogramEncoder) and not encoder.frozen:
        chosen = np.random.default_rng(0).permutation(len(training))[:_SCALER_CLIPS].tolist()
        encoder.fit_scaler(Route(encoder).advance(training.batch([i]), "spectrum").values[0] for i in chosen)
    seconds = training.lengths * training.step
    # The longest clip, unless it is an outlier; and long enough for windows to overlap by whole frames.
    model.clip_seconds = round(float(max(min(seconds.max(), 2 * np.median(seconds)), 8 * encoder.frame_step)), 4)
    if isinstance(model, Tagger):  # what an earlier training measured no longer holds
        model.thresholds, model.curves, model.sustain = [settings.threshold] * len(labels), None, settings.sustain
        model.smoothing = (
            [int(settings.smoothing / encoder.frame_step) | 1] * len(labels) if settings.smoothing else None
        )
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
