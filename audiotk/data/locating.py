"""Joining annotations to the audio files that they speak of."""

import logging
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from audiotk.audio.read import AudioStream, find_audio
from audiotk.data.clips import AudioFile, Clip
from audiotk.data.labels.annotation import Annotation, Annotations
from audiotk.data.matching import pair_files, stem_of
from audiotk.errors import AudioError, faulty, listing
from audiotk.workers import on_threads

log = logging.getLogger("audiotk")


def recordings_under(folder: Path) -> list[str]:
    """Their names from `folder`, with forward slashes."""
    if not folder.is_dir():
        return []
    return [Path(file).relative_to(folder).as_posix() for file in find_audio([folder])]


def locate(
    annotations: Annotations,
    folder: Path,
    *,
    skip_missing: bool = False,
    problems: Sequence[str] = (),
    recordings: list[str] | None = None,
) -> list[Clip]:
    """A clip for each annotation. An error lists every fault, missing and unreadable files too.

    Args:
        annotations: What is said about each recording.
        folder: Where their names start from. Failing that, they are sought in the folders under it.
        skip_missing: Leave out, and list, the recordings that are not there.
        problems: Faults that were found before.
        recordings: What `recordings_under(folder)` gives, if the caller has it.
    """
    return list(_located(annotations, folder, skip_missing, problems, recordings).values())


def locate_files(
    annotations: Annotations, folder: Path, *, skip_missing: bool = False
) -> dict[str, Path]:
    """As `locate`, but only each recording's path, by the name that it has in `annotations`."""
    clips = _located(annotations, folder, skip_missing, problems=(), recordings=None)
    return {name: file_of(clip) for name, clip in clips.items()}


def _located(
    annotations: Annotations,
    folder: Path,
    skip_missing: bool,
    problems: Sequence[str],
    recordings: list[str] | None,
) -> dict[str, Clip]:
    paths = {
        name: _find_file(folder, annotation.written_name)
        for name, annotation in annotations.items()
    }
    found_names = _search(annotations, paths, folder, recordings)
    clips = {}
    missing = []
    for name, annotation in annotations.items():
        path = paths[name]
        if name in found_names:
            clips[name] = _clip(found_names[name], folder / found_names[name], annotation)
        elif path is not None:
            clips[name] = _clip(name, path, annotation)
        elif not _is_empty_text_file(name, annotation):
            missing.append(f"{annotation.origin}: {name} is not in {folder}.")
    if missing and not clips and not skip_missing:
        hint = (
            f"No recording was found in {folder}. If they are elsewhere, say where the `audio` is."
        )
        missing.insert(0, hint)
    if problems or (missing and not skip_missing):
        raise faulty([*problems, *missing, *unreadable(list(clips.values()))])
    if missing:
        log.warning(
            "%d of %d files are missing, and are left out:%s",
            len(missing),
            len(annotations),
            listing(missing),
        )
    return clips


def file_of(clip: Clip) -> Path:
    """The path of a clip that is a whole file."""
    assert isinstance(clip.audio, AudioFile)
    return clip.audio.path


def unreadable(clips: Sequence[Clip]) -> list[str]:
    """A message for each clip whose file does not decode."""

    def fault(clip: Clip) -> str:
        try:
            if isinstance(clip.audio, AudioFile):
                for _ in AudioStream(clip.audio.path, None):
                    pass  # decoding to the end is the test
        except AudioError as error:
            return clip.describe(error)
        return ""

    return [message for message in on_threads(fault, clips) if message]


def _find_file(folder: Path, name: str) -> Path | None:
    """Try the name as written, then without outer spaces, then with accents in either form."""
    bare = name.strip()
    composed = unicodedata.normalize("NFC", bare)
    decomposed = unicodedata.normalize("NFD", bare)
    for spelling in (name, bare, composed, decomposed):
        if (folder / spelling).is_file():
            return folder / spelling
    return None


def _search(
    annotations: Annotations,
    paths: dict[str, Path | None],
    folder: Path,
    recordings: list[str] | None,
) -> dict[str, str]:
    """The name under `folder` of each recording that is not where its annotation says.

    Where other rows' paths are right, a whole path that leads nowhere is a missing file, and is not
    taken for a file of the same name in another folder.
    """
    lost = [name for name, path in paths.items() if path is None]
    some_paths_are_right = len(lost) < len(paths)
    if some_paths_are_right:
        lost = [name for name in lost if annotations[name].movable or _lacks_suffix(name)]
    if not lost:
        return {}
    taken = {path for path in paths.values() if path}
    recordings = recordings or recordings_under(folder)
    available = [name for name in recordings if folder / name not in taken]
    movable = {name for name in lost if annotations[name].movable}
    matched = pair_files(lost, available, movable=movable).matched
    return {name: recording for recording, name in matched.items()}


def _lacks_suffix(name: str) -> bool:
    return name.endswith(stem_of(name))


def _is_empty_text_file(name: str, annotation: Annotation) -> bool:
    """An empty `notes.txt` reads as the label file of a recording with no events."""
    text_file = f"{stem_of(name)}.txt"
    return annotation.events == [] and annotation.origin.lower().endswith(text_file.lower())


def _clip(name: str, path: Path, annotation: Annotation) -> Clip:
    return Clip(
        name,
        AudioFile(path),
        labels=None if annotation.labels is None else tuple(annotation.labels),
        events=None if annotation.events is None else tuple(annotation.events),
        captions=tuple(annotation.captions),
        split=annotation.split,
        fold=annotation.fold,
        group=annotation.group,
        origin=annotation.origin,
    )
