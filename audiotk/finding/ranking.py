"""The best windows of an archive, in memory that does not grow with it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from audiotk.finding.query import NEIGHBOURS, Standardiser, expanded

_LEAST_CANDIDATES = 2000
_CANDIDATES_A_MATCH = 6  # a match hides up to four windows that overlap it
_BLOCK_WINDOWS = 512  # a block stays in the processor's cache
_TOUCHING = 1e-3  # seconds; windows that share less do not overlap
Spans = Sequence[tuple[float, float]]


class Match(NamedTuple):
    """A moment that sounds like the examples.

    Attributes:
        file: The recording.
        onset: Where the moment starts, in seconds.
        offset: Where it ends, in seconds.
        score: A cosine: 1 at the most, and about 0 for a typical moment of the archive.
    """

    file: str
    onset: float
    offset: float
    score: float


@dataclass(frozen=True)
class _Windows:
    """Windows of several recordings, in the archive's order."""

    files: np.ndarray
    """Each one's recording, as a number."""
    records: np.ndarray
    scores: np.ndarray

    def best(self, count: int) -> _Windows:
        kept = np.sort(np.argsort(-self.scores, kind="stable")[:count])
        return self.at(kept)

    def at(self, selection: np.ndarray) -> _Windows:
        return _Windows(self.files[selection], self.records[selection], self.scores[selection])

    @staticmethod
    def joined(parts: Sequence[_Windows]) -> _Windows:
        return _Windows(
            np.concatenate([part.files for part in parts]),
            np.concatenate([part.records for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )


def best_matches(
    recordings: Iterable[tuple[str, np.ndarray]],
    standardiser: Standardiser,
    query: np.ndarray,
    *,
    top: int,
    expand: bool,
    excluded: Mapping[str, Spans],
) -> list[Match]:
    """Best first, no two overlapping.

    Args:
        recordings: Each one's path and records, from the index.
        standardiser: The archive's.
        query: A unit vector [width].
        top: The most matches to give.
        expand: Rank again after moving the query towards its best matches.
        excluded: By recording, the spans that no match may overlap.
    """
    wanted = max(top * _CANDIDATES_A_MATCH, _LEAST_CANDIDATES)
    names = []
    parts: list[_Windows] = []
    held = 0
    lowest = -np.inf  # the score that a window must beat
    for number, (file, records) in enumerate(recordings):
        names.append(file)
        for onset, offset in excluded.get(file, ()):
            records = records[~_overlaps(records["onset"], records["offset"], onset, offset)]
        for start in range(0, len(records), _BLOCK_WINDOWS):
            block = records[start : start + _BLOCK_WINDOWS]
            scores = standardiser.cosines(block, query)
            (better,) = np.nonzero(scores > lowest)
            if len(better):
                parts.append(_Windows(np.full(len(better), number), block[better], scores[better]))
                held += len(better)
        if held > 2 * wanted:
            parts = [_Windows.joined(parts).best(wanted)]
            held = wanted
            lowest = parts[0].scores.min()
    if not parts:
        return []

    candidates = _Windows.joined(parts).best(wanted)
    if expand:
        vectors = standardiser.of_records(candidates.records)
        query = expanded(query, vectors[_apart(candidates, NEIGHBOURS)])
        candidates = _Windows(candidates.files, candidates.records, vectors @ query)
    chosen = candidates.at(_apart(candidates, top))
    return [
        Match(names[number], float(record["onset"]), float(record["offset"]), float(score))
        for number, record, score in zip(chosen.files, chosen.records, chosen.scores, strict=True)
    ]


def _apart(windows: _Windows, count: int) -> np.ndarray:
    """The indices of the best windows, best first, without those that overlap a better one."""
    onsets = windows.records["onset"]
    offsets = windows.records["offset"]
    taken_by_file: dict[int, list[int]] = defaultdict(list)
    taken = []
    for index in np.argsort(-windows.scores, kind="stable"):
        others = taken_by_file[windows.files[index]]
        if _overlaps(onsets[others], offsets[others], onsets[index], offsets[index]).any():
            continue
        others.append(index)
        taken.append(index)
        if len(taken) == count:
            break
    return np.array(taken)


def _overlaps(onsets: np.ndarray, offsets: np.ndarray, onset: float, offset: float) -> np.ndarray:
    return (onsets < offset - _TOUCHING) & (onset + _TOUCHING < offsets)
