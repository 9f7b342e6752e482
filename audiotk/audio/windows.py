"""A stream of blocks as overlapping windows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from audiotk.audio.decode import Samples


class Window(NamedTuple):
    start: int
    samples: Samples


@dataclass(frozen=True)
class Windowing:
    """In samples. Every window starts on a multiple of `grid`, so that all share one frame grid."""

    size: int
    overlap: int
    grid: int
    shortest: float = 1.0
    """The least that the last window may be, as a share of `size`."""

    def cut(self, blocks: Iterable[Samples]) -> Iterator[Window]:
        """The last window is moved back or stretched a little to reach the end, so it is never a sliver."""
        hop = max((self.size - self.overlap) // self.grid, 1) * self.grid
        size = max(self.size, hop)
        longest = size + max(size // 50, self.grid)
        held: list[Samples] = []
        held_from = end = start = 0
        for block in blocks:
            held.append(block)
            end += len(block)
            if end - start <= longest:
                continue
            joined = np.concatenate(held)
            while end - start > longest:
                joined, held_from = joined[start - held_from :], start
                yield Window(start, joined[:size])
                start += hop
            held = [joined]
        if end:
            start = min(start, max(end - round(size * self.shortest), 0) // self.grid * self.grid)
            yield Window(start, np.concatenate(held)[start - held_from :])
