"""Soundscapes, rendered as they are needed."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from audiotk import Clip, Dataset
from audiotk.data.clips import Split
from audiotk.data.soundscapes import bank
from audiotk.data.soundscapes.plan import Design
from audiotk_builtin.datasets import desed

ClipCount = Annotated[int, Field(ge=0, le=1_000_000)]
EventCount = Annotated[int, Field(ge=0, le=1000)]


class Soundscapes(Dataset):
    """Sound events mixed over backgrounds; by default as the weak-label paper's WAA.

    No recording serves two of the splits.

    Args:
        soundbank: Where events and backgrounds come from, unless they are given: the built-in
            sounds, or `desed`, which is downloaded.
        desed_path: A copy of the DESED soundbank, to use in place of `soundbank`.
        events: Class folders or a manifest, with one label for each recording. As in DESED, a label
            that ends in `_nOn` or `_nOff` marks a recording that lacks its sound's start or end.
        backgrounds: A folder of recordings, or a list of folders.
        classes: The classes of events to use; by default, all.
        trim: Drop the silence around each event.
        train: How many training clips to make.
        validation: How many validation clips.
        test: How many test clips.
        sample_rate: Of the mixing, in hertz.
        seconds: Each mixture's length.
        snr: Each event's loudness above the background, in dB: [lowest, highest].
        level: The background's loudness, in LUFS: [lowest, highest].
        pitch: The most semitones by which an event is shifted up or down.
        polyphony: Events in a mixture: [fewest, most].
        event_range: The paper's TWAA, in seconds: [shortest, longest]. Shorter events are
            discarded, and longer ones truncated.
        truncate: Seconds to which longer events are truncated. None is discarded.
        clip_seconds: Cut a clip of this length around the event, out of the mixture.
        density: Give the clip such a length that its event is this share of it.
        weak: The share of training clips that lose their times.
        unlabelled: The share of training clips that lose all their labels.
        seed: Of the random draws.
    """

    is_synthetic = True

    def __init__(
        self,
        *,
        soundbank: Literal["built-in", "desed"] = "built-in",
        desed_path: Path | None = None,
        events: Path | None = None,
        backgrounds: Path | list[Path] | None = None,
        classes: list[str] | None = None,
        trim: bool = True,
        train: ClipCount = 500,
        validation: ClipCount = 0,
        test: ClipCount = 0,
        sample_rate: Annotated[int, Field(ge=8000, le=192_000)] = 16000,
        seconds: Annotated[float, Field(ge=0.5, le=600)] = 10.0,
        snr: tuple[float, float] = (6.0, 30.0),
        level: tuple[float, float] = (-50.0, -50.0),
        pitch: Annotated[float, Field(ge=0, le=12)] = 3.0,
        polyphony: tuple[EventCount, EventCount] = (1, 1),
        event_range: tuple[NonNegativeFloat, PositiveFloat] | None = None,
        truncate: PositiveFloat | None = None,
        clip_seconds: Annotated[float, Field(ge=0.01)] | None = None,
        density: Annotated[float, Field(gt=0, le=1)] | None = None,
        weak: Annotated[float, Field(ge=0, le=1)] = 0.0,
        unlabelled: Annotated[float, Field(ge=0, le=1)] = 0.0,
        seed: NonNegativeInt = 0,
    ) -> None:
        wants_desed = soundbank == "desed" or desed_path is not None
        needs_soundbank = events is None or not backgrounds
        self.from_desed = wants_desed and needs_soundbank
        self.desed_path = desed_path
        self.events = events
        self.backgrounds = [backgrounds] if isinstance(backgrounds, Path) else backgrounds or []
        self.classes = classes
        self.trim = trim
        self.sample_rate = sample_rate
        self.counts: dict[Split, int] = {"train": train, "validation": validation, "test": test}
        self.weak = weak
        self.unlabelled = unlabelled
        self.design = Design(
            seconds=seconds,
            snr=snr,
            level=level,
            pitch=pitch,
            polyphony=polyphony,
            event_range=event_range,
            truncate=truncate,
            clip_seconds=clip_seconds,
            density=density,
            seed=seed,
        )

    def is_local(self) -> bool:
        needed = [self.events, *self.backgrounds]
        if self.from_desed:
            last_download = desed.soundbank_root() / "soundbank_validation.tsv"
            needed.append(self.desed_path or last_download)
        return all(path.exists() for path in needed if path is not None)

    def clips(self) -> list[Clip]:
        events, backgrounds = self._recordings()
        soundbanks = bank.split_soundbank(
            [desed.isolated_event(clip) for clip in events],
            backgrounds,
            rate=self.sample_rate,
            trim=self.trim,
            classes=self.classes,
            divide=self.counts["validation"] > 0 or self.counts["test"] > 0,
        )
        clips = []
        for split, count in self.counts.items():
            split_clips = self.design.clips(soundbanks[split], split, count)
            if split == "train":
                split_clips = self._with_labels_withheld(split_clips)
            clips += split_clips
        return clips

    def _recordings(self) -> tuple[list[Clip], list[Clip]]:
        """The events and the backgrounds."""
        if self.from_desed:
            root = self.desed_path or desed.download_soundbank()
            events, backgrounds = desed.read_soundbank(root)
        else:
            events = bank.built_in_events()
            backgrounds = bank.built_in_backgrounds()
        if self.events:
            events = bank.read_events(self.events)
        if self.backgrounds:
            backgrounds = bank.read_backgrounds(self.backgrounds)
        return events, backgrounds

    def _with_labels_withheld(self, clips: list[Clip]) -> list[Clip]:
        """In a fixed shuffled order, the first clips become weak, and the next unlabelled."""
        clips = list(clips)
        order = np.random.default_rng(0).permutation(len(clips))
        for rank, index in enumerate(order):
            share = rank / len(clips)
            if share < self.weak:
                clips[index] = replace(clips[index], events=None)
            elif share < self.weak + self.unlabelled:
                clips[index] = replace(clips[index], events=None, labels=None)
        return clips
