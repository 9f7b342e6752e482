"""The keys of a recipe that stand above its points: the sweep, its views and its claims."""

import itertools
from typing import Any, Literal

from pydantic import ConfigDict, Field, PositiveFloat

from audiotk.errors import unknown
from audiotk.options import Settings
from audiotk.recipes.training import Spec

EVENT_DURATION = "event duration"
CLIP_DURATION = "clip duration"
CLASS = "class"
Position = dict[str, str]
"""A place in a sweep, or a slice of it: a label on each of some axes."""


class _Labelled(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class View(_Labelled):
    """A table or a figure of one metric, whose `rows` and `columns` are axes of the sweep."""

    title: str = ""
    note: str = ""
    metric: str | None = None
    rows: list[str] = Field(default_factory=list)
    columns: str | None = None
    where: Position = Field(default_factory=dict)
    paper: dict[str, Any] = Field(default_factory=dict)
    """Published scores, nested by label."""
    ranked: bool = False
    optional: bool = False
    """Left out, and not refused, if the held-out clips lack what its metric needs."""
    figure: bool = False
    dashed: Literal["train", "test"] | None = None
    """Dash the lines where all of these clips have an event density below 1."""
    response: dict[str, Spec] = Field(default_factory=dict)
    """In place of results, plot these aggregators against event density."""
    frame_scores: tuple[float, float] = (0, 1)

    def axes(self) -> list[str]:
        return [*self.rows, *self.where, *([self.columns] if self.columns else [])]


class Claim(_Labelled):
    """That `this` scores better `than` another point; or is `within` so many points of it."""

    claim: str
    metric: str | None = None
    where: Position = Field(default_factory=dict)
    this: Position
    than: Position
    within: PositiveFloat | None = None

    def axes(self) -> list[str]:
        return [*self.where, *self.this, *self.than]


class Study(_Labelled):
    sweep: dict[str, Any] = Field(default_factory=dict)
    exclude: list[Position] = Field(default_factory=list)
    views: list[View] = Field(default_factory=list)
    claims: list[Claim] = Field(default_factory=list)
    bins: list[float] = Field(default=[0, 0.5, 1, 3, 5, 10], min_length=2)
    """The edges, in seconds, of the `event duration` and `clip duration` axes."""

    def metric_names(self, *, optional: bool = True) -> list[str]:
        """Those that its claims and views name, with or without the `optional` views."""
        views = [view for view in self.views if optional or not view.optional]
        users: list[View | Claim] = [*views, *self.claims]
        return [user.metric for user in users if user.metric is not None]

    def check_axes(self, axes: dict[str, list[str]]) -> None:
        """Before any training, not in the report."""
        known = [*axes, EVENT_DURATION, CLIP_DURATION, CLASS]
        named = [view.axes() for view in self.views] + [claim.axes() for claim in self.claims]
        for axis in itertools.chain(*named, *self.exclude):
            if axis not in known:
                raise unknown("axis", axis, known)
        bins = list(self.bin_spans())
        labels = axes | {EVENT_DURATION: bins, CLIP_DURATION: bins}
        for view in self.views:
            for axis, label in view.where.items():
                if axis in labels and label not in (*labels[axis], "first", "last"):
                    raise unknown(f"label of {axis}", label, labels[axis])

    def bin_spans(self) -> dict[str, tuple[float, float]]:
        return {f"{low:g}-{high:g} s": (low, high) for low, high in itertools.pairwise(self.bins)}
