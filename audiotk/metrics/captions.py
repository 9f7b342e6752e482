"""Captions beside their references."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from audiotk.metrics.metric import Results
from audiotk.metrics.tokens import tokenise


class CaptionResults(Results):
    """What a metric that compares `captions` is given.

    Args:
        captions: One for each clip.
        references: At least one for each clip.

    Attributes:
        candidates: Each caption's words, as the COCO caption tools split them.
        references: Likewise, the words of each clip's references.
    """

    compared = "captions"

    def __init__(self, captions: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        self.candidates = [tokenise(caption) for caption in captions]
        self.references = [list(map(tokenise, sentences)) for sentences in references]
        self._derived: dict[Callable, Any] = {}

    def __len__(self) -> int:
        return len(self.candidates)

    def of_class(self, label: str) -> CaptionResults:
        """Captions have no classes."""
        return self

    def classes_among(self, clips: np.ndarray) -> int:
        return 0

    def derived[T](self, compute: Callable[[CaptionResults], T]) -> T:
        """`compute(self)`, done once however many metrics need it."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        return self._derived[compute]
