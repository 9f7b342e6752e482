"""Dividing clips between training, validation and test."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from audiotk.data.clips import AudioFile, Clip, class_names
from audiotk.data.copies import find_copies
from audiotk.data.excerpts import Excerpt
from audiotk.files import digest, file_digest


@dataclass(frozen=True)
class Splits:
    train: list[Clip]
    validation: list[Clip]
    test: list[Clip]

    def sides(self) -> dict[str, list[Clip]]:
        """Each split's clips, by its name."""
        return {"train": self.train, "validation": self.validation, "test": self.test}

    def clips(self) -> list[Clip]:
        return self.train + self.validation + self.test

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """For each split, a digest of its audio and of all that is said about it."""
        return {split: _fingerprint(clips) for split, clips in self.sides().items()}

    @cached_property
    def labels(self) -> list[str]:
        return class_names(self.clips())


def _fingerprint(clips: list[Clip]) -> str:
    records = [
        (clip.audio.fingerprint(), clip.labels, clip.events, clip.captions, clip.checked)
        for clip in clips
    ]
    return digest(records)


def fold_names(clips: Sequence[Clip]) -> list[str]:
    """Numbers come in their own order."""
    folds = {clip.fold for clip in clips if clip.fold is not None}
    return sorted(folds, key=lambda name: (len(name), name))


def make_splits(clips: Sequence[Clip], validation: float, fold: str | None = None) -> Splits:
    """Divide the clips. The choice does not follow the training seed, so seeds can be compared.

    Args:
        clips: All of them. One with no split trains.
        validation: The share of training clips that is held out, if no clip is for validation.
        fold: The fold that is the test split, in cross-validation.
    """
    by_split: dict[str, list[Clip]] = {"train": [], "validation": [], "test": []}
    for clip in clips:
        if fold is not None and clip.fold == fold:
            by_split["test"].append(clip)
        elif fold is not None and clip.split == "test":
            continue  # a test clip never trains, even in cross-validation
        else:
            by_split[clip.split or "train"].append(clip)
    if validation and not by_split["validation"]:
        by_split["train"], by_split["validation"] = hold_out(by_split["train"], validation)
    return Splits(**by_split)


def split_like(other: Splits, training: Splits) -> Splits:
    """`other`, with each clip that is related to one that `training` used moved to that split."""
    used = training.train + training.validation
    split_of: dict[int, str] = {}
    for members in related_clips(used + other.clips()):
        first = min(members)
        if first < len(training.train):
            split_of |= dict.fromkeys(members, "train")
        elif first < len(used):
            split_of |= dict.fromkeys(members, "validation")

    own_splits = [(split, clip) for split, clips in other.sides().items() for clip in clips]
    by_split: dict[str, list[Clip]] = {"train": [], "validation": [], "test": []}
    for index, (own_split, clip) in enumerate(own_splits, start=len(used)):
        by_split[split_of.get(index, own_split)].append(clip)
    return Splits(**by_split)


def related_clips(clips: Sequence[Clip]) -> list[list[int]]:
    """Indices of the clips that belong together: those of one group, and copies of one sound."""
    from scipy.cluster.hierarchy import DisjointSet

    sounds = []
    paths = set()
    for clip in clips:
        if isinstance(clip.audio, AudioFile | Excerpt):
            paths.add(clip.audio.path)
            sounds.append(("sound", file_digest(clip.audio.path)))
        else:
            sounds.append(("sound", clip.audio.fingerprint()))
    related = DisjointSet(sounds)
    for first, second in find_copies(paths):
        related.merge(("sound", file_digest(first)), ("sound", file_digest(second)))
    for clip, sound in zip(clips, sounds, strict=True):
        if clip.group:
            related.add(("group", clip.group))
            related.merge(sound, ("group", clip.group))
    members: dict[object, list[int]] = {}
    for index, sound in enumerate(sounds):
        members.setdefault(related[sound], []).append(index)
    return list(members.values())


def hold_out(clips: list[Clip], share: float) -> tuple[list[Clip], list[Clip]]:
    """The clips that stay, and about `share` that are held out.

    Related clips go together, rarest class first, while that brings each class nearer its share.
    """
    totals = _count_strata(clips)
    groups = []
    for members in related_clips(clips):
        counts = _count_strata([clips[index] for index in members])
        groups.append((members, counts))
    random.Random(0).shuffle(groups)

    held_counts: Counter[str] = Counter()
    held: set[int] = set()
    rarest_first = sorted(totals, key=lambda label: (totals[label], label))
    for label in rarest_first:
        for members, counts in groups:
            if not counts[label] or members[0] in held:
                continue
            comes_nearer = held_counts[label] + counts[label] / 2 <= share * totals[label]
            is_first = not held_counts[label] and counts[label] <= totals[label] / 2
            if not (comes_nearer or is_first):
                continue
            each_class_keeps_a_clip = all(
                held_counts[other] + count < totals[other] for other, count in counts.items()
            )
            if each_class_keeps_a_clip:
                held.update(members)
                held_counts.update(counts)
    kept_clips = [clip for index, clip in enumerate(clips) if index not in held]
    held_clips = [clips[index] for index in sorted(held)]
    return kept_clips, held_clips


def _count_strata(clips: list[Clip]) -> Counter[str]:
    """The clips of each class, and under "" those with none.

    Unlabelled clips are in no stratum, so they are never held out.
    """
    counts: Counter[str] = Counter()
    for clip in clips:
        if clip.labels:
            counts.update(clip.labels)
        elif clip.labels is not None or clip.captions:
            counts[""] += 1
    return counts
