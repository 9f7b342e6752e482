"""The hooks that a plugin module may implement. Name the module in the `audiotk` entry-point group."""

from collections.abc import Iterable
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("audiotk")
hookimpl = pluggy.HookimplMarker("audiotk")


@hookspec
def audiotk_components() -> Iterable[tuple[str, str, str | type]]:
    """Offer components as `(kind, name, target)`. A `"module:Class"` target is imported on first use."""
    return ()


@hookspec(firstresult=True)
def audiotk_pretrained_for(source: str) -> str | None:
    """The pretrained component that can open a `--model` of another format, which it then gets as `weights`."""


@hookspec
def audiotk_training_started(model: Any, settings: dict[str, Any]) -> None:
    """A training is about to start, or to resume."""


@hookspec
def audiotk_epoch_finished(model: Any, epoch: int, figures: dict[str, float]) -> None:
    """Epoch `epoch`, counted from 1, ended with these losses and validation scores."""


@hookspec
def audiotk_training_finished(model: Any, history: list[dict[str, float]]) -> None:
    """The training ended, and `model` holds the chosen epoch's weights."""
