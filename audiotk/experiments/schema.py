"""What a recipe may say."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from audiotk import registry
from audiotk.metrics.intervals import Method
from audiotk.models.captioner import DEFAULT_SEARCH
from audiotk.options import Settings, validate
from audiotk.training.settings import TrainSettings

Spec = str | dict[str, Any]


class ModelSettings(Settings):
    encoder: Spec = "cnn"
    aggregator: Spec | None = None
    head: Spec | None = None
    decoder: Spec | None = None
    search: Spec | None = None

    def components(self) -> dict[str, Any]:
        return {kind: spec for kind, spec in self if spec is not None}


class EvaluateSettings(Settings):
    interval: Method = "bootstrap"
    searches: dict[str, Spec] = Field(default_factory=dict)
    """Searches to compare in a table, by row name."""
    paper: dict[str, dict[str, float]] = Field(default_factory=dict)
    """Published scores to print above those rows."""
    note: str = ""
    java: bool = True
    """Use the Java caption metrics where they can run."""


class Recipe(Settings):
    title: str = ""
    task: Literal["tagging", "captioning"] = "tagging"
    data: Spec
    model: ModelSettings = Field(default_factory=ModelSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    evaluate: EvaluateSettings = Field(default_factory=EvaluateSettings)
    seed: NonNegativeInt = Field(default=0, lt=1 << 63)
    folds: bool | list[int | str] = True
    """Cross-validate over all the folds that the data has, over those listed, or not at all."""
    about: str = ""
    """Stored in the model, for its users."""
    next_steps: str = ""
    """Printed at the end, with `{out}` standing for the run folder."""

    @model_validator(mode="after")
    def _fits_the_task(self) -> Self:
        model = self.model
        for kind in ("decoder", "search") if self.task == "tagging" else ("aggregator", "head"):
            if getattr(model, kind) is not None:
                raise ValueError(f"a model for the task `{self.task}` has no `{kind}`")
        if model.head is not None and model.aggregator is not None:
            raise ValueError("a model has an `aggregator` or a `head`, not both")
        if self.task == "captioning":
            model.decoder, model.search = model.decoder or "attention_lstm", model.search or DEFAULT_SEARCH
        elif model.head is None:
            model.aggregator = model.aggregator or "linear_softmax"
        return self


def resolve_recipe(settings: dict[str, Any], where: str) -> Recipe:
    """A checked recipe in which every component has all its options, and every path is absolute."""
    recipe = validate(Recipe, settings, where)
    recipe.data = registry.resolve("dataset", recipe.data)
    for kind, spec in recipe.model.components().items():
        setattr(recipe.model, kind, registry.resolve(kind, spec))
    recipe.train.augmentations = [registry.resolve("augmentation", spec) for spec in recipe.train.augmentations]
    recipe.evaluate.searches = {row: registry.resolve("search", s) for row, s in recipe.evaluate.searches.items()}
    return recipe
