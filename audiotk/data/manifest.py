"""Clips from a manifest, or from a folder of class folders."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path

from audiotk.audio.read import find_audio
from audiotk.data.annotations import Annotation, annotations_of
from audiotk.data.clips import AudioFile, Clip, Split, class_names
from audiotk.data.excerpts import cut_long
from audiotk.data.label_files import read_label_file, read_label_folder, recording_name
from audiotk.data.matching import pair_files
from audiotk.data.tables import clean_label, read_table
from audiotk.errors import AudiotkError, listing

_SPLIT_FOLDERS: dict[str, Split] = {
    "train": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "test": "test",
}


def read_clips(
    path: Path, audio: Path | None = None, *, skip_missing: bool = False, more: Sequence[Clip] = ()
) -> list[Clip]:
    """From a manifest, class folders, or Audacity or Raven labels (a file or a folder).

    `audio` is where the recordings are; by default, beside the table or labels. `more` are clips whose labels
    replace those of the same recordings, or else are added.
    """
    clips = read_recordings(path, audio, skip_missing=skip_missing)
    newer = {clip.audio.fingerprint(): clip for clip in more}
    for index, clip in enumerate(clips if newer else ()):
        if (corrected := newer.pop(clip.audio.fingerprint(), None)) is not None:
            clips[index] = replace(clip, labels=corrected.labels, events=corrected.events)
    clips = [piece for clip in (*clips, *newer.values()) for piece in cut_long(clip)]
    if not clips:
        raise AudiotkError(f"{path} holds no clips.")
    spellings = defaultdict(list)
    for label in class_names(clips):
        spellings[label.casefold()].append(repr(label))
    if twins := [" and ".join(labels) for labels in spellings.values() if len(labels) > 1]:
        raise AudiotkError(f"In {path}, labels differ only in letter case. Use one spelling:{listing(twins)}")
    return clips


def read_recordings(path: Path, audio: Path | None = None, *, skip_missing: bool = False) -> list[Clip]:
    """One clip for each file, however long."""
    if not path.exists():
        raise AudiotkError(f"{path} does not exist.")
    timelines = read_label_folder(path) if path.is_dir() else read_label_file(path, recording_name(Path(path.name)))
    if timelines is None:
        return locate(annotations_of(read_table(path)), audio or path.parent, skip_missing=skip_missing)
    if not timelines:
        return read_class_folders(path)
    root = audio or (path if path.is_dir() else path.parent)
    files = {Path(file).relative_to(root).as_posix(): Path(file) for file in find_audio([root])}
    files |= {name: Path(name) for name in timelines if Path(name).is_absolute() and Path(name).is_file()}
    matched, strays = pair_files(timelines, files)
    if strays:
        raise AudiotkError(f"These labels have no recording in {root}. Say where the audio is:{listing(strays)}")
    timed = {
        files[file].absolute(): Clip(
            file, AudioFile(files[file]), tuple(dict.fromkeys(e.label for e in events)), tuple(events)
        )
        for file, name in matched.items()
        for events in [timelines[name]]
    }
    # In class folders, label files only add times. Elsewhere a recording without one has not been reviewed.
    if root == path and all(clip.labels and Path(clip.name).parts[0] in clip.labels for clip in timed.values()):
        return [*timed.values(), *read_class_folders(path, leave_out=timed.keys())]
    return list(timed.values())


def find_file(folder: Path, name: str) -> Path | None:
    """Tries the name as written, then without outer spaces, then in either way of writing accents."""
    bare = name.strip()
    for spelling in (name, bare, unicodedata.normalize("NFC", bare), unicodedata.normalize("NFD", bare)):
        if (folder / spelling).is_file():
            return folder / spelling
    return None


def locate(annotations: dict[str, Annotation], folder: Path, *, skip_missing: bool = False) -> list[Clip]:
    """Join annotations to their audio. Missing files are listed, in an error or a warning."""
    clips, missing = [], []
    for name, note in annotations.items():
        path = find_file(folder, note.written_name)
        if path is None:
            missing.append(name)
            continue
        labels = None if note.labels is None else tuple(note.labels)
        events = None if note.events is None else tuple(note.events)
        captions = tuple(note.captions)
        clips.append(Clip(name, AudioFile(path), labels, events, captions, note.split, note.fold, note.group))
    problem = f"{len(missing)} of {len(annotations)} files are not in {folder}"
    if missing and not skip_missing:
        raise AudiotkError(f"{problem}:{listing(missing)}")
    if missing:
        logging.getLogger("audiotk").warning("%s, and are left out:%s", problem, listing(missing))
    return clips


def read_class_folders(root: Path, leave_out: Container[Path] = ()) -> list[Clip]:
    """`root/<label>/...`, or `root/<split>/<label>/...` where every top folder is named after a split."""
    paths = [Path(path).relative_to(root) for path in find_audio([root]) if Path(path).absolute() not in leave_out]
    has_splits = all(path.parts[0].casefold() in _SPLIT_FOLDERS for path in paths)
    if loose := [str(path) for path in paths if len(path.parts) < 2 + has_splits]:
        raise AudiotkError(f"In {root}, these files are in no class folder, so have no label:{listing(loose)}")
    return [
        Clip(
            path.as_posix(),
            AudioFile(root / path),
            labels=(clean_label(path.parts[has_splits]),),
            split=_SPLIT_FOLDERS[path.parts[0].casefold()] if has_splits else None,
        )
        for path in paths
    ]
