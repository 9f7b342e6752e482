"""The recordings that soundscapes are made of, divided between the splits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from audiotk.audio.decode import Samples
from audiotk.audio.read import find_audio
from audiotk.data import sounds
from audiotk.data.clips import AudioFile, AudioSource, Clip, Split
from audiotk.data.manifest import read_clips
from audiotk.data.splits import hold_out
from audiotk.errors import AudioError, AudiotkError, unknown
from audiotk.memory import Memory

_ENVELOPE_RATE = 100  # frames a second
_SILENCE_DB = 35  # below a recording's loudest 10 ms
_HELD_OUT_SHARES: dict[Split, float] = {"test": 0.25, "validation": 0.125}  # taken in this order
_decoded: Memory[Samples] = Memory(1 << 29)


class IsolatedEvent(NamedTuple):
    """A recording of one sound, which may lack the sound's real start or end."""

    clip: Clip
    label: str
    has_onset: bool = True
    has_offset: bool = True


@dataclass(frozen=True)
class Source:
    """One recording at the soundscapes' rate: an `IsolatedEvent`, or a background."""

    name: str
    audio: AudioSource
    fingerprint: str
    rate: int
    label: str = ""
    trim: bool = False
    """Whether the silence around the sound is dropped."""
    has_onset: bool = True
    has_offset: bool = True

    @property
    def envelope_hop(self) -> int:
        """Samples in each frame of the envelope."""
        return self.rate // _ENVELOPE_RATE

    def samples(self) -> Samples:
        return _decoded.get(f"{self.fingerprint} {self.rate} {self.trim}", self._load)

    def envelope(self) -> Samples:
        """The energy of each 10 ms."""
        key = f"envelope {self.fingerprint} {self.rate} {self.trim}"
        return _decoded.get(key, lambda: self._energies(self.samples()))

    def _energies(self, samples: Samples) -> Samples:
        frame_starts = np.arange(0, len(samples), self.envelope_hop)
        return np.add.reduceat(samples**2, frame_starts)

    def _load(self) -> Samples:
        samples = self.audio.load(self.rate)
        if samples.min() == samples.max():
            raise AudioError(
                f"{self.name} is silent, so no signal-to-noise ratio can be set with it"
            )
        if not self.trim:
            return samples
        energies = self._energies(samples)
        threshold = energies.max() * 10 ** (-_SILENCE_DB / 10)
        loud_frames = np.flatnonzero(energies > threshold)
        start = loud_frames[0] * self.envelope_hop
        end = (loud_frames[-1] + 1) * self.envelope_hop
        return samples[start:end].copy()


@dataclass
class Soundbank:
    """One split's sources."""

    events: dict[str, list[Source]] = field(default_factory=dict)
    """By label."""
    backgrounds: list[Source] = field(default_factory=list)


@dataclass(frozen=True)
class _BuiltIn:
    """A synthetic sound; or, with an empty label, a background."""

    label: str
    take: int

    def load(self, sample_rate: int) -> Samples:
        random = np.random.default_rng([self.take, *self.label.encode()])
        if self.label:
            seconds = 0.2 * 50 ** random.random()  # 0.2 to 10 s
            samples = sounds.make_sound(self.label, seconds, random)
        else:
            samples = sounds.make_background(seconds=12, random=random)
        return sounds.resampled(samples, sounds.RATE, sample_rate)

    def fingerprint(self) -> str:
        return f"built-in {self.label} {self.take}"


def built_in_events() -> list[Clip]:
    clips = []
    for label in sounds.SOUNDS:
        for take in range(60):
            clips.append(Clip(f"{label}-{take}", _BuiltIn(label, take), labels=(label,)))
    return clips


def built_in_backgrounds() -> list[Clip]:
    return [Clip(f"noise-{take}", _BuiltIn("", take)) for take in range(20)]


def read_events(path: Path) -> list[Clip]:
    """The clips of class folders or of a manifest, each with one label."""
    clips = read_clips(path, classes=None)
    for clip in clips:
        if len(clip.labels or ()) != 1:
            raise AudiotkError(
                f"Each event recording in {path} needs exactly one label, unlike {clip.name}."
            )
    return clips


def read_backgrounds(folders: Sequence[Path]) -> list[Clip]:
    """Every recording under these folders, once."""
    files = []
    for folder in folders:
        found = find_audio([folder]) if folder.exists() else []
        if not found:
            raise AudiotkError(f"There is no background audio in {folder}.")
        files += found
    return [Clip(file, AudioFile(Path(file))) for file in dict.fromkeys(files)]


def split_soundbank(
    events: list[IsolatedEvent],
    backgrounds: list[Clip],
    *,
    rate: int,
    trim: bool,
    classes: Sequence[str] | None,
    divide: bool,
) -> dict[Split, Soundbank]:
    """Give each recording to one split: the one that it names, or else `train`.

    Args:
        events: The sounds. Their clips have different names.
        backgrounds: What the sounds are mixed over.
        rate: The sample rate of the mixing, in hertz.
        trim: Drop the silence around each event.
        classes: The labels of the events to keep; None for all.
        divide: Fill a validation or test split that has no recordings from those of `train`.
    """
    if classes is not None:
        labels = {event.label for event in events}
        for label in classes:
            if label not in labels:
                raise unknown("class", label, labels)
        events = [event for event in events if event.label in classes]

    soundbanks: dict[Split, Soundbank] = {split: Soundbank() for split in get_args(Split)}
    events_by_name = {event.clip.name: event for event in events}
    event_clips = [replace(event.clip, labels=(event.label,)) for event in events]
    for split, clips in _by_split(event_clips, divide).items():
        for clip in clips:
            event = events_by_name[clip.name]
            source = Source(
                name=clip.name,
                audio=clip.audio,
                fingerprint=clip.audio.fingerprint(),
                rate=rate,
                label=event.label,
                trim=trim,
                has_onset=event.has_onset,
                has_offset=event.has_offset,
            )
            soundbanks[split].events.setdefault(event.label, []).append(source)

    background_clips = [replace(clip, labels=()) for clip in backgrounds]
    for split, clips in _by_split(background_clips, divide).items():
        for clip in clips:
            source = Source(clip.name, clip.audio, clip.audio.fingerprint(), rate)
            soundbanks[split].backgrounds.append(source)
    return soundbanks


def _by_split(clips: list[Clip], divide: bool) -> dict[Split, list[Clip]]:
    by_split: dict[Split, list[Clip]] = {"train": [], "validation": [], "test": []}
    for clip in clips:
        by_split[clip.split or "train"].append(clip)
    for split, share in _HELD_OUT_SHARES.items():
        if divide and not by_split[split]:
            by_split["train"], by_split[split] = hold_out(by_split["train"], share)
    return by_split
