"""What a user should see of their data before it is trained on."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from tabulate import tabulate

from audiotk.data.clips import AudioFile, Clip
from audiotk.data.excerpts import clip_lengths
from audiotk.data.splits import Splits, related_clips
from audiotk.errors import listing, printable

log = logging.getLogger("audiotk")
FEW_CLIPS = 5


@dataclass
class _Tally:
    clips: Counter[str] = field(default_factory=Counter)
    """By split."""
    seconds: float = 0.0
    events: int = 0
    event_seconds: float = 0.0

    def add(self, split: str, seconds: float, clip: Clip, label: str | None = None) -> None:
        """Count a clip, and its events of one class or of all."""
        self.clips[split] += 1
        self.seconds += seconds
        for event in clip.events or ():
            if label in (None, event.label):
                self.events += 1
                self.event_seconds += event.offset - event.onset


def log_overview(splits: Splits) -> None:
    """A table of each class's clips, events and minutes, and of how they are split."""
    used_splits = [split for split, clips in splits.sides().items() if clips]
    rows = []
    for name, tally in _tallies(splits):
        if not tally.clips:
            continue
        row = [
            printable(name),
            tally.clips.total(),
            f"{tally.seconds / 60:.1f}",
            tally.events,
            f"{tally.event_seconds / 60:.1f}",
        ]
        rows.append(row + [tally.clips[split] for split in used_splits])
    header = ["Class", "Clips", "Minutes", "Events", "Event minutes"]
    header += [split.capitalize() for split in used_splits]
    alignment = ["left"] + ["right"] * (len(header) - 1)
    log.info("%s", tabulate(rows, header, disable_numparse=True, colalign=alignment))

    are_files = all(isinstance(clip.audio, AudioFile) for clip in splits.validation)
    user_chose = any(clip.group or clip.split == "validation" for clip in splits.clips())
    if splits.validation and are_files and not user_chose:
        log.info(
            "Validation clips were drawn at random, keeping copies of a sound together. If some "
            "clips are excerpts of one recording, give those one `group` in a manifest, or the "
            "scores will be too high."
        )


def _tallies(splits: Splits) -> list[tuple[str, _Tally]]:
    """Each row's name and counts: the classes, then the clips without one, then all."""
    lengths = iter(clip_lengths(splits.clips()))
    classes = {label: _Tally() for label in splits.labels}
    no_class = _Tally()
    unlabelled = _Tally()
    everything = _Tally()
    for split, clips in splits.sides().items():
        for clip in clips:
            seconds = next(lengths) or 0.0
            everything.add(split, seconds, clip)
            if not classes:
                continue
            if clip.labels is None:
                unlabelled.add(split, seconds, clip)
            elif not clip.labels:
                no_class.add(split, seconds, clip)
            for label in clip.labels or ():
                classes[label].add(split, seconds, clip, label)
    return [
        *classes.items(),
        ("(none of these)", no_class),
        ("(unlabelled)", unlabelled),
        ("(all clips)", everything),
    ]


def audit(splits: Splits) -> list[str]:
    """Log and return what would make a training or its scores misleading."""
    notes = [*_thin_classes(splits), *_leaks(splits)]
    for note in notes:
        log.warning("%s", note)
    return notes


def _thin_classes(splits: Splits) -> list[str]:
    notes = []
    for split, clips in splits.sides().items():
        counts: Counter[str] = Counter()
        for clip in clips:
            counts.update(clip.labels or ())
        few = []
        absent = []
        for label in splits.labels:
            if counts[label] == 0:
                absent.append(label)
            elif counts[label] < FEW_CLIPS:
                few.append(f"{label} ({counts[label]})")
        if split == "train" and few:
            notes.append(f"These classes have fewer than {FEW_CLIPS} training clips:{listing(few)}")
        if clips and absent:
            notes.append(f"The {split} split has no clip of these classes:{listing(absent)}")
    return notes


def _leaks(splits: Splits) -> list[str]:
    clips = splits.clips()
    split_of_clip = []
    for split, split_clips in splits.sides().items():
        split_of_clip += [split] * len(split_clips)
    shared = []
    for members in related_clips(clips):
        examples = {split_of_clip[index]: clips[index].name for index in members}
        if len(examples) > 1:
            shared.append(", ".join(f"{name} ({split})" for split, name in examples.items()))
    if not shared:
        return []
    return [
        f"One recording is on both sides of the split, which flatters the scores:{listing(shared)}"
    ]
