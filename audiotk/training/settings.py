"""The `train` section of a recipe, and the keyword arguments of `fit`."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from audiotk.options import Settings

Share = Annotated[float, Field(ge=0, lt=1)]


Mask = Literal["none", "input", "output", "both"]
"""What is blanked outside a clip's events: the standardised spectrum, the frame scores, or both."""


Figure = Literal[
    "last",
    "loss",
    "accuracy",
    "map",
    "f1_macro",
    "f1_micro",
    "event_f1_macro",
    "event_f1_micro",
    "segment_f1_macro",
    "segment_f1_micro",
]


class TeacherSettings(Settings):
    """The DCASE baselines' mean teacher."""

    weight: NonNegativeFloat = 2.0
    """Of the consistency loss, once it has ramped up over `ramp_epochs`."""
    decay: Share = 0.999
    noise: Literal[2019, 2020, "none"] = 2020
    """On the teacher's mel magnitudes: |N(0, 0.25²)| as in 2019, or 30 dB below each band as in 2020."""


class TrainSettings(Settings):
    epochs: PositiveInt | Literal["auto"] = 30
    """`auto` gives small data more epochs: about 100 hours of audio in all, within 12 to 250 epochs."""
    batch_size: PositiveInt = 16
    accumulate: PositiveInt = 1
    """Batches whose gradients add up to one step."""
    optimizer: Literal["adam", "adamw"] = "adamw"
    lr: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.01
    schedule: Literal["constant", "cosine", "one_cycle", "ramp"] = "one_cycle"
    ramp_epochs: PositiveFloat = 50
    clip_gradients: PositiveFloat | None = None
    precision: Literal["auto", "fp32"] = "auto"

    validation: Share = 0.2
    """The share of training clips to hold out, where the data has no validation split."""
    select: Figure = "loss"
    """The epoch to keep: `last`, or the best by validation `loss` or by a metric such as `f1_macro`."""
    patience: PositiveInt | None = None
    """Stop after this many epochs with no better one."""

    augmentations: list[str | dict[str, Any]] = Field(default_factory=list)
    frozen_augmentations: list[str | dict[str, Any]] | None = None
    """In place of those, if the encoder is frozen: early ones would rule out its feature cache."""
    pad: Literal["mask", "silence"] = "mask"
    """How a batch's shorter clips are filled out: with masked padding, or with silence, which is faster."""
    length_pool: PositiveInt = 8
    """This many batches' worth of clips are sorted by length at a time, to spare padding."""
    balance: bool = False
    """Draw clips of rare classes more often."""

    loss: Literal["clip", "frame", "both", "finest"] = "both"
    """`both` adds a frame loss for clips with time-stamped labels; `finest` gives those that alone."""
    softmax_weight: NonNegativeFloat = 0
    """The weight of a cross-entropy across classes, for data whose classes exclude each other."""

    noise_clips: Share = 0
    """Add synthetic noise and silence, labelled as none of the classes, as this share of the training clips."""
    calibrate: bool = True
    """Choose each class's detection threshold and smoothing on the validation clips."""
    review: bool = False
    """Follow the training clips' scores, so that the report can list those most likely to be mislabelled."""
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    """The detection threshold, until the validation clips speak for another."""
    sustain: Annotated[float, Field(gt=0, le=1)] = 1
    """An event lasts while its score stays above this share of the threshold. Weak labels need a low one."""
    smoothing: NonNegativeFloat = 0
    """Seconds of median filter on detections, stored in the model."""
    mask: Mask = "none"
    teacher: TeacherSettings | None = None
    streams: dict[Literal["weak", "strong", "unlabelled"], PositiveInt] | None = None
    """So many clips of each kind in every batch, in place of `batch_size`."""

    teacher_forcing: Annotated[float, Field(ge=0, le=1)] = 0.98
    """The chance, at each step, that a decoder is fed the true last word and not its own."""
