"""A dataset's clips as audio files with their labels."""

import io
from pathlib import Path
from typing import Any

import soundfile

from audiotk import defaults, registry
from audiotk.data.cells import format_rows
from audiotk.data.clips import Clip, event_density
from audiotk.errors import AudiotkError
from audiotk.files import StrPath, replacing, write_text
from audiotk.workers import on_threads

Rows = list[list[object]]


def synthesise(out: StrPath, **options: Any) -> Path:
    """Write the `soundscapes` dataset as audio files and tables, and return its manifest.

    The manifest, `clips.csv`, has the weak labels. `events.tsv` has the strong ones, and
    `density.csv` each class's share of its clip.

    Args:
        out: A new or empty folder.
        options: Those of the dataset.
    """
    folder = Path(out)
    dataset = registry.create("dataset", defaults.synth_dataset(), **options)
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise AudiotkError(f"{folder} is not empty. Choose a new folder.")
    clips = dataset.clips()
    with replacing(folder.absolute()) as partial:
        (partial / "audio").mkdir(parents=True)

        def write(clip: Clip) -> None:
            _write_wav(partial / _file_name(clip), clip, dataset.sample_rate)

        on_threads(write, clips)
        write_text(partial / "clips.csv", format_rows(_weak_labels(clips)))
        write_text(partial / "events.tsv", format_rows(_strong_labels(clips), "\t"))
        write_text(partial / "density.csv", format_rows(_densities(clips)))
    return folder / "clips.csv"


def _file_name(clip: Clip) -> str:
    return f"audio/{clip.name}.wav"


def _write_wav(path: Path, clip: Clip, rate: int) -> None:
    """In 24 bits, since backgrounds lie 50 dB down."""
    content = io.BytesIO()
    soundfile.write(content, clip.audio.load(rate), rate, subtype="PCM_24", format="WAV")
    path.write_bytes(content.getbuffer())


def _weak_labels(clips: list[Clip]) -> Rows:
    rows: Rows = [["filename", "label", "split"]]
    for clip in clips:
        if clip.labels is None:
            continue
        if not clip.labels:
            rows.append([_file_name(clip), "", clip.split])
        for label in clip.labels:
            rows.append([_file_name(clip), label, clip.split])
    return rows


def _strong_labels(clips: list[Clip]) -> Rows:
    rows: Rows = [["filename", "onset", "offset", "event_label", "split"]]
    for clip in clips:
        if clip.events is None:
            continue
        if not clip.events:
            rows.append([_file_name(clip), "", "", "", clip.split])
        for event in clip.events:
            rows.append([_file_name(clip), event.onset, event.offset, event.label, clip.split])
    return rows


def _densities(clips: list[Clip]) -> Rows:
    rows: Rows = [["filename", "label", "density"]]
    for clip in clips:
        if clip.events is None:
            continue
        for label in clip.labels or ():
            rows.append([_file_name(clip), label, round(event_density(clip, label), 6)])
    return rows
