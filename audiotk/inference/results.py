"""What a model gives for a recording."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from audiotk.data.clips import Event

ScanTask = Literal["tag", "detect", "embed", "embed_windows", "caption", "frames"]


@dataclass(frozen=True)
class FileResult[Value = Any]:
    """One file of a scan.

    Attributes:
        file: Its path.
        value: For `tag`, scores by label, highest first; for `detect`, events in order of onset;
            for `caption`, an event for each window (or `n_best` of them, best first), whose label
            is its caption; for `embed`, a vector; for `embed_windows`, `WindowEmbeddings`. For
            `frames` it is the scores [frames, classes], which a format is given as an iterator of
            `FramePiece`.
        duration: In seconds.
        error: Why the file could not be read. Then `value` is None.
        damaged: The stretches, in seconds, whose sound was lost and was heard as silence.
        is_partial: Whether more of this recording follows. A format gets a live pipe's events as
            they end, in partial results with no `duration`, and then a last result with none.
    """

    file: str
    value: Value = None  # type: ignore[assignment]
    duration: float = 0.0
    error: str | None = None
    damaged: tuple[tuple[float, float], ...] = ()
    is_partial: bool = False


class WindowEmbeddings(NamedTuple):
    """A recording, window by window.

    Attributes:
        onsets: Where each window starts, in seconds [windows].
        offsets: Where each ends, in seconds [windows].
        embeddings: Float32 [windows, width].
    """

    onsets: np.ndarray
    offsets: np.ndarray
    embeddings: np.ndarray


class Caption(str):
    """A caption. A long recording's joins its windows' in order; `windows` has them with times."""

    windows: list[Event]

    @classmethod
    def of(cls, windows: list[Event]) -> Caption:
        caption = cls("; ".join(window.label for window in windows))
        caption.windows = windows
        return caption
