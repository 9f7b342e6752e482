"""The `train` section of a recipe, and the keyword arguments of `fit`."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from audiotk.options import Settings

Share = Annotated[float, Field(ge=0, lt=1)]


class TrainSettings(Settings):
    epochs: PositiveInt = 30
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
    select: str = "loss"
    """The epoch to keep: `last`, or the best by validation `loss` or by a metric such as `f1_macro`."""
    patience: PositiveInt | None = None
    """Stop after this many epochs with no better one."""

    augmentations: list[str | dict[str, Any]] = Field(default_factory=list)
    pad: Literal["mask", "loop"] = "mask"
    """How a batch's shorter clips are filled out: with masked padding, or by repeating them."""
    length_pool: PositiveInt = 8
    """This many batches' worth of clips are sorted by length at a time, to spare padding."""
    balance: bool = False
    """Draw clips of rare classes more often."""

    loss: Literal["clip", "frame", "both", "finest"] = "both"
    """`both` adds a frame loss for clips with time-stamped labels; `finest` gives those that alone."""
    softmax_weight: NonNegativeFloat = 0
    """The weight of a cross-entropy across classes, for data whose classes exclude each other."""

    teacher_forcing: Annotated[float, Field(ge=0, le=1)] = 0.98
    """The chance, at each step, that a decoder is fed the true last word and not its own."""
