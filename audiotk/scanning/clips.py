"""Events as audio files, in class folders."""

import io
import itertools
import logging
import math
import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from audiotk.audio.blocks import Samples
from audiotk.audio.cutting import cut_spans
from audiotk.audio.read import AudioStream
from audiotk.data.clips import MAX_CLIP_SECONDS
from audiotk.data.event_table import EventTable, read_event_table
from audiotk.data.folder_names import clip_name, folder_label, folder_name
from audiotk.errors import AudioError, AudiotkError, listing
from audiotk.files import StrPath, cpu_count, write_bytes
from audiotk.outputs import check_outputs
from audiotk.scanning.detections import chosen_events, locate_recordings, warn_if_unscored

log = logging.getLogger("audiotk")
_LONGEST_NAME = 255  # bytes


class WrittenClip(NamedTuple):
    """One clip on disk.

    Attributes:
        path: Its file.
        label: Its class.
        recording: The file that it was cut from.
        start: Where it starts in that, in seconds, with its context.
        end: Where it ends.
    """

    path: Path
    label: str
    recording: Path
    start: float
    end: float


@dataclass(frozen=True)
class WrittenClips:
    """What `audiotk.write_clips` did.

    Attributes:
        clips: By recording. Those that an earlier call had written are among them.
        failures: By recording, why some or all of its events have no clips.
    """

    clips: list[WrittenClip] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)


class _Wanted(NamedTuple):
    """A clip to cut. Times are in seconds."""

    start: float
    end: float
    label: str
    onset: float
    """Of its event. If the recording ends before this, there is nothing to hear."""


def write_clips(
    events: StrPath,
    out: StrPath,
    *,
    audio: StrPath | Iterable[StrPath] | None = None,
    context: float = 1.0,
    max_duration: float = 60.0,
    classes: str | Sequence[str] | None = None,
    min_score: float | None = None,
    top: int | None = None,
    columns: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
) -> WrittenClips:
    """Write each event as a mono WAV file at its recording's rate, in a folder for its class.

    `audiotk.train` reads the folders back as the same classes, and keeps the clips of one recording
    on one side of its split. No file is ever replaced.

    Args:
        events: A table, a label file, a folder of those, or a review folder.
        out: The folder above the class folders. It may hold clips already.
        audio: Files and folders to find the recordings among, if its paths lead nowhere.
        context: Seconds of sound to add before and after each event.
        max_duration: A clip of more seconds is cut into equal parts.
        classes: The labels to keep.
        min_score: Leave out the events that score less.
        top: Keep only so many of each class, those that score highest.
        columns: The heading that plays each role in the table, where it is not a usual one.
        encoding: Of the label files, if it is not UTF-8, UTF-16 or Windows-1252.
    """
    if not 0 <= context < math.inf:
        raise AudiotkError(f"Context is a number of seconds, and cannot be {context}.")
    if not 0.1 <= max_duration <= MAX_CLIP_SECONDS:
        raise AudiotkError(
            f"A clip's longest duration is from 0.1 to {MAX_CLIP_SECONDS} s, not {max_duration}."
        )
    if top is not None and top < 1:
        raise AudiotkError(f"`top` must be at least 1, not {top}.")
    table = chosen_events(read_event_table(Path(events), columns, encoding), classes, min_score)
    if top is not None:
        table = _best_of_each_class(table, top)
    wanted = _wanted_clips(table, context, max_duration)
    folders = _class_folders(Path(out), table.labels)
    check_outputs(folder / "clip.wav" for folder in folders.values())

    listed = {name: table.recordings[name] for name in wanted}
    paths = locate_recordings(listed, Path(events), audio).paths
    if wanted and not paths:
        raise AudiotkError(
            f"None of the recordings in {events} was found. Say where they are with --audio:"
            f"{listing(list(wanted))}"
        )
    cutter = _Cutter(folders, paths)
    written = WrittenClips()
    with ThreadPoolExecutor(cpu_count()) as pool:
        for name, result in zip(wanted, pool.map(cutter.cut, wanted, wanted.values()), strict=True):
            written.clips.extend(result.clips)
            written.failures.update(result.failures)
            if result.failures:
                log.error("Skipped %s", result.failures[name])
    return written


def _best_of_each_class(table: EventTable, top: int) -> EventTable:
    warn_if_unscored(table)
    best_first = np.argsort(-table.score, kind="stable")
    is_kept = np.zeros(len(best_first), bool)
    for label in range(len(table.labels)):
        is_kept[best_first[table.label[best_first] == label][:top]] = True
    return table.take(is_kept)


def _wanted_clips(table: EventTable, context: float, longest: float) -> dict[str, list[_Wanted]]:
    """By recording."""
    names = list(table.recordings)
    wanted = defaultdict(list)
    for index in range(len(table.onset)):
        onset = float(table.onset[index])
        start = max(onset - context, 0)
        end = float(table.offset[index]) + context
        label = table.labels[table.label[index]]
        parts = max(math.ceil((end - start) / longest), 1)
        edges = np.linspace(start, end, parts + 1).round(3).tolist()
        for first, last in itertools.pairwise(edges):
            wanted[names[table.recording[index]]].append(_Wanted(first, last, label, onset))
    return wanted


def _class_folders(out: Path, labels: list[str]) -> dict[str, Path]:
    """By label. A class that `out` already has keeps its folder."""
    existing = [path.name for path in out.glob("*") if path.is_dir()]
    names: dict[str, str] = {}
    for label in labels:
        others = [name for name in existing if folder_label(name) != label]
        taken = {name.casefold() for name in (*others, *names.values())}
        names[label] = folder_name(label, taken)
        if len(os.fsencode(names[label])) > _LONGEST_NAME:
            raise AudiotkError(f"The label {label!r} is too long for the name of a folder.")
        if names[label] != folder_name(label):
            log.warning(
                "Another class differs from %r only in letter case. Their clips are kept apart, "
                "but training will ask for one spelling.",
                label,
            )
    return {label: out / name for label, name in names.items()}


class _Cutter:
    """Cuts recordings, several at a time.

    Args:
        folders: By label.
        paths: The recordings that were found, by the table's names for them.
    """

    def __init__(self, folders: dict[str, Path], paths: dict[str, Path]) -> None:
        self._folders = folders
        self._paths = paths
        self._naming = threading.Lock()

    def cut(self, name: str, wanted: list[_Wanted]) -> WrittenClips:
        if name not in self._paths:
            return WrittenClips(failures={name: f"{name}: the recording was not found"})
        path = self._paths[name]
        # Recorders at different sites give their files the same names.
        source = f"{path.parent.resolve().name}_{path.stem}"
        stream = AudioStream(path, None)
        written = WrittenClips()
        soundless = []
        try:
            for index, samples in cut_spans(stream, [clip[:2] for clip in wanted]):
                start, _, label, onset = wanted[index]
                end = round(start + len(samples) / stream.given_rate, 3)
                if not len(samples) and onset < min(start, stream.seconds):
                    continue  # a later part of a clip that the recording's end has cut short
                if not len(samples) or onset > stream.seconds:
                    soundless.append(onset)
                    continue
                content = _wav(samples, stream.given_rate)
                file = self._write(content, self._folders[label], source, start, end)
                written.clips.append(WrittenClip(file, label, path, start, end))
        except AudioError as error:
            written.failures[name] = str(error)
        if soundless:
            written.failures.setdefault(
                name,
                f"{name}: {len(soundless)} clips, from the event at {min(soundless):g} s on, "
                "have no length or lie past the recording's end",
            )
        return written

    def _write(self, content: bytes, folder: Path, source: str, start: float, end: float) -> Path:
        """Under the first name that is free, unless one of those before it holds this very clip."""
        with self._naming:
            number = 1
            while os.path.lexists(path := folder / clip_name(source, start, end, number)):
                if path.is_file() and path.read_bytes() == content:
                    return path
                number += 1
            write_bytes(path, content, durable=False)
        return path


def _wav(samples: Samples, rate: int) -> bytes:
    """In 24 bits, which hold a mono recording's samples exactly. What would clip is scaled down."""
    peak = max(float(np.abs(samples).max()), 1)
    content = io.BytesIO()
    soundfile.write(content, samples / peak, rate, subtype="PCM_24", format="WAV")
    return content.getvalue()
