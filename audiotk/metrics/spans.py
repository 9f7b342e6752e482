"""Events as arrays, matched as sed_eval does (Mesaros, Heittola and Virtanen, 2016).

As there, overlapping references of one class stay separate events.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from audiotk.data.clips import Event
from audiotk.metrics.counts import Counts

COLLAR = 0.2
"""Seconds that an onset may be off."""
OFFSET_SHARE = 0.2
"""An offset may be off by the collar, or by this share of the reference's length."""
SEGMENT = 1.0
"""Seconds."""


class Spans(NamedTuple):
    """Stretches of time, each [spans]. Only those of one group are ever compared."""

    group: np.ndarray
    """An integer that stands for, say, a file and a class."""
    onset: np.ndarray
    offset: np.ndarray

    @classmethod
    def of_events(cls, lists: Iterable[Iterable[Event]], labels: Sequence[str]) -> Spans:
        """The group of class c in list i is `i * len(labels) + c`. Other labels are left out."""
        column = {label: index for index, label in enumerate(labels)}
        rows = []
        for index, events in enumerate(lists):
            for event in events:
                if event.label in column:
                    group = index * len(labels) + column[event.label]
                    rows.append((group, event.onset, event.offset))
        groups, onsets, offsets = np.array(rows, float).reshape(-1, 3).T
        return cls(groups.astype(np.int64), onsets, offsets)

    @classmethod
    def joined(cls, parts: Iterable[Spans]) -> Spans:
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def take(self, index: np.ndarray) -> Spans:
        return Spans(self.group[index], self.onset[index], self.offset[index])

    def order(self) -> np.ndarray:
        """The indices by group, and within each by onset."""
        return np.lexsort((self.onset, self.group))

    def ordered(self) -> Spans:
        return self.take(self.order())

    def repeated(self, times: int, groups: int) -> Spans:
        """Copy i has `i * groups` added to its groups."""
        shifts = np.repeat(np.arange(times) * groups, len(self.group))
        group = np.tile(self.group, times) + shifts
        return Spans(group, np.tile(self.onset, times), np.tile(self.offset, times))

    def per_group(self, groups: int) -> np.ndarray:
        """[groups]: how many spans each has."""
        return np.bincount(self.group, minlength=groups)


def event_counts(
    predicted: Spans, references: Spans, groups: int, collar: float = COLLAR
) -> Counts:
    """[groups]. The hits are the most pairs that can be made within the collars."""
    matched, _ = matched_pairs(predicted, references, collar)
    hits = references.take(matched).per_group(groups)
    return Counts(hits, predicted.per_group(groups), references.per_group(groups))


def matched_pairs(
    predicted: Spans, references: Spans, collar: float = COLLAR
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the references that are hit, and of the prediction that hits each."""
    order = predicted.order()
    reference_index, place_in_order = _near_onsets(predicted.take(order), references, collar)
    predicted_index = order[place_in_order]
    fits = within_collars(predicted.take(predicted_index), references.take(reference_index), collar)
    return _largest_matching(reference_index[fits], predicted_index[fits])


def within_collars(found: Spans, wanted: Spans, collar: float) -> np.ndarray:
    """[spans]: whether each of `found` may match the reference at its own index."""
    offset_collar = np.maximum(collar, OFFSET_SHARE * (wanted.offset - wanted.onset))
    onset_fits = np.abs(wanted.onset - found.onset) <= collar
    offset_fits = np.abs(wanted.offset - found.offset) <= offset_collar
    return onset_fits & offset_fits


def _near_onsets(
    predicted: Spans, references: Spans, collar: float
) -> tuple[np.ndarray, np.ndarray]:
    """Index pairs of a reference and a prediction with near onsets. `predicted` is ordered."""
    reach = 2 * collar + 1e-3
    # The groups are laid end to end, too far apart to reach each other.
    spacing = max(predicted.onset.max(initial=0), references.onset.max(initial=0)) + 2 * reach
    positions = predicted.group * spacing + predicted.onset
    targets = references.group * spacing + references.onset
    first = np.searchsorted(positions, targets - reach)
    sizes = np.searchsorted(positions, targets + reach) - first
    reference_index = np.repeat(np.arange(len(targets)), sizes)
    first_pair = sizes.cumsum() - sizes  # of each reference
    rank = np.arange(sizes.sum()) - first_pair[reference_index]  # among that reference's pairs
    return reference_index, first[reference_index] + rank


def _largest_matching(
    reference_index: np.ndarray, predicted_index: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A largest set of these pairs that uses no event twice."""
    pairs = len(reference_index)
    if len(np.unique(reference_index)) == len(np.unique(predicted_index)) == pairs:
        return reference_index, predicted_index
    from scipy.sparse import csgraph, csr_array

    edges = (reference_index.astype(np.int32), predicted_index.astype(np.int32))
    partners = csgraph.maximum_bipartite_matching(csr_array((np.ones(pairs), edges)), "column")
    matched = np.flatnonzero(partners >= 0)
    return matched, partners[matched]


def segment_counts(
    predicted: Spans, references: Spans, groups: int, length: float = SEGMENT
) -> Counts:
    """[groups], of the segments of `length` seconds that the spans touch."""
    found = _segments_touched(predicted, groups, length)
    wanted = _segments_touched(references, groups, length)
    either = _segments_touched(Spans.joined([predicted, references]), groups, length)
    return Counts(found + wanted - either, found, wanted)


def _segments_touched(spans: Spans, groups: int, length: float) -> np.ndarray:
    spans = spans.ordered()
    first = np.floor(spans.onset / length).astype(np.int64)
    end = np.ceil(spans.offset / length).astype(np.int64)
    # With the groups laid end to end, a span adds what lies past all the earlier ones.
    start_of_group = spans.group * (end.max(initial=0) + 1)
    first += start_of_group
    end += start_of_group
    covered_until = np.maximum.accumulate(np.concatenate([[0], end]))[:-1]
    added = (end - np.maximum(first, covered_until)).clip(0)
    return np.bincount(spans.group, added, groups)
