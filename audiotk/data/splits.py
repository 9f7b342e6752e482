"""Dividing clips between training, validation and test."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from audiotk.data.clips import Clip, class_names
from audiotk.errors import listing
from audiotk.files import digest

log = logging.getLogger("audiotk")
FEW_CLIPS = 5


@dataclass(frozen=True)
class Splits:
    train: list[Clip]
    validation: list[Clip]
    test: list[Clip]

    def sides(self) -> dict[str, list[Clip]]:
        return {"train": self.train, "validation": self.validation, "test": self.test}

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """For each side, a digest of its audio and of all that is said about it."""
        return {
            side: digest([(clip.audio.fingerprint(), clip.labels, clip.events, clip.captions) for clip in clips])
            for side, clips in self.sides().items()
        }

    @cached_property
    def labels(self) -> list[str]:
        return class_names(self.train + self.validation + self.test)


def fold_names(clips: Sequence[Clip]) -> list[str]:
    return sorted({clip.fold for clip in clips if clip.fold is not None}, key=lambda name: (len(name), name))


def make_splits(clips: Sequence[Clip], validation: float, fold: str | None = None) -> Splits:
    """`fold` names the test fold. With no validation clips given, that share of the training clips is taken.

    A clip with no split trains. The choice does not follow the training seed, so seeds can be compared.
    """
    sides: dict[str, list[Clip]] = {"train": [], "validation": [], "test": []}
    for clip in clips:
        if fold is not None and clip.fold == fold:
            sides["test"].append(clip)
        elif fold is None or clip.split != "test":  # a test clip never trains, even under cross-validation
            sides[clip.split or "train"].append(clip)
    if validation and not sides["validation"]:
        sides["train"], sides["validation"] = hold_out(sides["train"], validation)
    return Splits(**sides)


def _recordings(clips: Sequence[Clip]) -> list[list[int]]:
    """Indices of clips that belong together: those of one group, and copies of the same audio."""
    leader = list(range(len(clips)))

    def root(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    first: dict[tuple[str, str], int] = {}
    for index, clip in enumerate(clips):
        for key in [("audio", clip.audio.fingerprint()), *([("group", clip.group)] if clip.group else [])]:
            leader[root(index)] = root(first.setdefault(key, index))
    members = defaultdict(list)
    for index in range(len(clips)):
        members[root(index)].append(index)
    return list(members.values())


def hold_out(clips: list[Clip], share: float) -> tuple[list[Clip], list[Clip]]:
    """Whole recordings, rarest class first, while that brings each class nearer its share."""
    strata = [[] if c.labels is None and not c.captions else list(c.labels or [""]) for c in clips]
    total = Counter(label for labels in strata for label in labels)
    groups = [(group, Counter(x for i in group for x in strata[i])) for group in _recordings(clips)]
    random.Random(0).shuffle(groups)
    taken: Counter[str] = Counter()
    held: set[int] = set()
    for label in sorted(total, key=lambda label: (total[label], label)):
        for group, counts in groups:
            if not counts[label] or group[0] in held:
                continue
            nearer = taken[label] + counts[label] / 2 <= share * total[label]
            first = not taken[label] and counts[label] <= total[label] / 2
            if (nearer or first) and all(taken[x] + count < total[x] for x, count in counts.items()):
                held.update(group)
                taken += counts
    return [c for i, c in enumerate(clips) if i not in held], [clips[i] for i in sorted(held)]


def audit(splits: Splits) -> list[str]:
    """Log and return what would make a training or its scores misleading."""
    sides = {name: clips for name, clips in splits.sides().items() if clips}
    everything = [(side, clip) for side, clips in sides.items() for clip in clips]
    labels = class_names(clip for _, clip in everything)
    counts = {side: Counter(x for clip in clips for x in clip.labels or ()) for side, clips in sides.items()}
    notes = []
    if few := [f"{x} ({counts['train'][x]})" for x in labels if 0 < counts["train"][x] < FEW_CLIPS]:
        notes.append(f"These classes have fewer than {FEW_CLIPS} training clips:{listing(few)}")
    for side in sides:
        if absent := [label for label in labels if not counts[side][label]]:
            notes.append(f"The {side} split has no clip of these classes:{listing(absent)}")
    shared = []
    for group in _recordings([clip for _, clip in everything]):
        example = {everything[index][0]: everything[index][1].name for index in group}
        if len(example) > 1:
            shared.append(", ".join(f"{name} ({side})" for side, name in example.items()))
    if shared:
        notes.append(f"One recording is on both sides of the split, which flatters the scores:{listing(shared)}")
    for note in notes:
        log.warning(note)
    return notes
