"""The training loop."""

import io
import itertools
import logging
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.parallel import DistributedDataParallel

from audiotk import defaults
from audiotk.errors import AudiotkError
from audiotk.files import write_bytes
from audiotk.models import distributed
from audiotk.models.base import AudioModel
from audiotk.models.checkpoints import read_checkpoint
from audiotk.registry import bare_manager, plugin_manager
from audiotk.training.batch import Batch
from audiotk.training.copies import AugmentedCopies
from audiotk.training.cropping import crop_steps, cropped, cropped_seconds
from audiotk.training.examples import Examples
from audiotk.training.hardware import keep_off_the_gpu, needs_loss_scaling
from audiotk.training.objective import Objective
from audiotk.training.progress import EpochDisplay
from audiotk.training.review import clip_scores
from audiotk.training.sampling import epoch_batches
from audiotk.training.schedules import epoch_count, learning_rate, parameter_groups
from audiotk.training.selection import Figures, Validation

log = logging.getLogger("audiotk")
History = list[Figures]
"""For each epoch: `epoch`, `lr`, `train_loss`, the validation figures, and on one `kept`."""

CHECKPOINT_SECONDS = 5.0
_MILESTONES = 10


@dataclass
class _Progress:
    history: History = field(default_factory=list)
    best_epoch: int = 0
    best_merit: float = -math.inf
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    training_scores: list[Tensor] = field(default_factory=list)
    """The training clips' scores at each milestone."""


class Trainer:
    """Each epoch is seeded afresh, so one that is resumed runs just as it would have."""

    def __init__(
        self,
        objective: Objective,
        training: Examples,
        validation: Validation,
        seed: int,
        copies: AugmentedCopies | None = None,
    ) -> None:
        self.objective = objective
        self.training = training
        self.validation = validation
        self.seed = seed
        self.copies = copies
        self.settings = objective.settings
        self.crop_steps = crop_steps(self.settings, objective.model.frame_step, training.step)
        drawn_seconds = cropped_seconds(training, self.crop_steps)
        frozen = objective.model.encoder.frozen
        self.epochs = epoch_count(self.settings, drawn_seconds, frozen=frozen)
        self.progress = _Progress()
        self.is_first_process = distributed.rank() == 0
        """It alone evaluates and writes, so that each clip counts once."""

        self.parameters = [weights for weights in objective.parameters() if weights.requires_grad]
        optimizer = torch.optim.AdamW if self.settings.optimizer == "adamw" else torch.optim.Adam
        self.optimizer = optimizer(
            parameter_groups(objective),
            self.settings.lr,
            weight_decay=self.settings.weight_decay,
            fused=True,
        )
        if training.device.type == "cpu":
            keep_off_the_gpu(self.optimizer)
        scales_loss = needs_loss_scaling(training.device, objective.staged.mixed_precision)
        self.scaler = torch.GradScaler(training.device.type, enabled=scales_loss)
        self.batch_loss: torch.nn.Module = objective
        if distributed.size() > 1:
            self.batch_loss = DistributedDataParallel(
                objective, broadcast_buffers=False, find_unused_parameters=True
            )

    def run(self, checkpoint: Path | None = None) -> History:
        """Train to the end, and leave the chosen epoch's weights in the model."""
        model = self.objective.model
        hooks = (plugin_manager() if self.is_first_process else bare_manager()).hook
        if checkpoint is not None and checkpoint.exists():
            self._restore(checkpoint)
        hooks.audiotk_training_started(model=model, settings=self.settings.model_dump(mode="json"))

        history = self.progress.history
        shown = ["train_loss", "loss", defaults.for_task(model.task).metric]
        display = EpochDisplay(
            self.epochs, len(history), shown, is_silent=not self.is_first_process
        )
        saved = time.monotonic()
        with closing(display):
            while len(history) < self.epochs and not self._is_out_of_patience():
                figures = self._epoch(len(history))
                hooks.audiotk_epoch_finished(model=model, epoch=len(history), figures=dict(figures))
                display.update(len(history), figures)
                is_due = time.monotonic() - saved >= CHECKPOINT_SECONDS
                if checkpoint is not None and self.is_first_process and is_due:
                    self._save(checkpoint)
                    saved = time.monotonic()

        if self.validation.chooses_epoch and self.progress.best_merit == -math.inf:
            log.warning("%s was never defined, so the last epoch is kept.", self.settings.select)
        self.objective.load_state_dict(self.progress.best_weights, strict=False)
        history[self.progress.best_epoch - 1]["kept"] = 1
        hooks.audiotk_training_finished(model=model.eval(), history=history)
        return history

    def _epoch(self, done: int) -> Figures:
        figures = {
            "epoch": done + 1,
            "lr": learning_rate(self.settings, done, self.epochs),
            "train_loss": self._train_once_through(done),
        }
        epochs_left = self.epochs - done - 1
        is_milestone = epochs_left % math.ceil(self.epochs / _MILESTONES) == 0
        # Where validation chooses nothing it only draws the learning curve, and ten points will do.
        if self.validation.chooses_epoch or (is_milestone and len(self.validation.examples)):
            measured = self.validation.figures() if self.is_first_process else {}
            figures |= distributed.from_first(measured)
        if is_milestone and self.settings.review and self.is_first_process:
            scores = clip_scores(self.validation.task, self.objective.model, self.training)
            self.progress.training_scores.append(torch.from_numpy(scores))
        self._require_finite(sum(figures.values()), done)
        self.progress.history.append(figures)
        self._keep_if_best(figures)
        return figures

    def _train_once_through(self, done: int) -> float:
        """Returns the steps' mean loss."""
        random = np.random.default_rng([self.seed, done])
        torch.manual_seed(int(random.integers(1 << 62)) + distributed.rank())
        self.objective.train()
        groups = epoch_batches(self.training, self.settings, random)
        batches = self.batches(groups, random)
        losses = []
        for start in range(0, len(groups), self.settings.accumulate):
            step_groups = groups[start : start + self.settings.accumulate]
            step_batches = itertools.islice(batches, len(step_groups))
            losses.append(self.step(step_groups, step_batches, done + start / len(groups)))
        return float(np.mean(losses))

    def batches(
        self, groups: Iterable[Sequence[int]], random: np.random.Generator
    ) -> Iterator[Batch]:
        """This process's part of each group. With no clip of a small one, it takes one for show."""
        parts = (_own_part(group) or group[:1] for group in groups)
        training = self.training
        copies = self.copies
        # Drawn here, so that nothing depends on which thread makes a batch, or when.
        copy_numbers = np.zeros(0, int)
        if copies:
            copy_numbers = random.integers(copies.count + 1, size=len(training))
        crop_seed = int(random.integers(1 << 62))

        def batch(numbered_part: tuple[int, Sequence[int]]) -> Batch:
            number, part = numbered_part
            if copies is None:
                examples = [training.example(index) for index in part]
            else:
                examples = [copies.example(index, copy_numbers[index]) for index in part]
            if self.crop_steps is not None:
                cropping = np.random.default_rng([crop_seed, number])
                examples = [
                    cropped(example, self.crop_steps, training.step, cropping)
                    for example in examples
                ]
            return training.collate(examples, silence=self.settings.pad == "silence")

        return training.made_ahead(batch, enumerate(parts))

    def step(
        self, groups: Sequence[Sequence[int]], batches: Iterable[Batch], epochs_done: float
    ) -> float:
        """One step of the optimiser, on the mean gradient of these groups of clips."""
        rate = learning_rate(self.settings, epochs_done, self.epochs)
        for parameters in self.optimizer.param_groups:
            parameters["lr"] = rate * parameters["lr_factor"]
        total = 0.0
        for group, batch in zip(groups, batches, strict=True):
            share = len(_own_part(group)) / len(group)
            loss = self.batch_loss(batch, epochs_done) * share / len(groups)
            # The processes' gradients are averaged, where they should be summed.
            self.scaler.scale(loss * distributed.size()).backward()
            total += distributed.total(loss.detach()).item()
        self._require_finite(total, epochs_done)
        if self.settings.clip_gradients:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.parameters, self.settings.clip_gradients)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        self.objective.after_step()
        return total

    def _require_finite(self, loss: float, epochs_done: float) -> None:
        if not math.isfinite(loss):
            raise AudiotkError(
                f"The loss diverged in epoch {int(epochs_done) + 1}. Lower train.lr (now "
                f"{self.settings.lr}), set train.clip_gradients, or try train.precision=fp32."
            )

    def _keep_if_best(self, figures: Figures) -> None:
        progress = self.progress
        if not self.validation.chooses_epoch:
            progress.best_epoch = len(progress.history)
            return
        merit = self.validation.merit(figures)
        # On a plateau of a coarse metric the later epoch is the better trained.
        if merit >= progress.best_merit:
            progress.best_epoch = len(progress.history)
            progress.best_merit = merit
            weights = self._changing_weights()
            progress.best_weights = {key: value.clone() for key, value in weights.items()}

    def _is_out_of_patience(self) -> bool:
        history = self.progress.history
        if self.settings.patience is None or not self.validation.chooses_epoch or not history:
            return False
        first_best = int(np.argmax([self.validation.merit(figures) for figures in history]))
        return len(history) - 1 - first_best >= self.settings.patience

    def _changing_weights(self) -> dict[str, Tensor]:
        """All but a frozen encoder's, in the model and in any copy of it, such as a teacher."""
        weights = self.objective.state_dict()
        encoder = self.objective.model.encoder
        if not encoder.frozen or any(parameter.requires_grad for parameter in encoder.parameters()):
            return weights
        for name, child in self.objective.named_children():
            if isinstance(child, AudioModel):
                for key in child.encoder.state_dict(prefix=f"{name}.encoder."):
                    del weights[key]
        return weights

    def _save(self, checkpoint: Path) -> None:
        state = {
            "weights": self._changing_weights(),
            "optimizer": self.optimizer.state_dict(),
            "scaler": self.scaler.state_dict(),
            "progress": vars(self.progress),
        }
        content = io.BytesIO()  # torch would turn a full disk into an obscure error
        torch.save(state, content)
        write_bytes(checkpoint, content.getvalue())

    def _restore(self, checkpoint: Path) -> None:
        try:
            state = read_checkpoint(checkpoint)
        except AudiotkError as error:
            log.warning("%s Training starts again.", error)
            return
        self.objective.load_state_dict(state["weights"], strict=False)
        self.optimizer.load_state_dict(state["optimizer"])
        if state["scaler"]:  # empty if the training began on a device that needs none
            self.scaler.load_state_dict(state["scaler"])
        self.progress = _Progress(**state["progress"])
        log.info("Resuming after epoch %d", len(self.progress.history))


def _own_part(group: Sequence[int]) -> Sequence[int]:
    return group[distributed.rank() :: distributed.size()]
