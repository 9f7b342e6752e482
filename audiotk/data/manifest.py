"""Clips from a manifest, or from a folder of class folders."""

import logging
import unicodedata
from collections import defaultdict
from pathlib import Path

from audiotk.audio.read import find_audio
from audiotk.data.annotations import Annotation, read_annotations
from audiotk.data.clips import AudioFile, Clip, Split, class_names
from audiotk.data.tables import clean_label
from audiotk.errors import AudiotkError, listing

_SPLIT_FOLDERS: dict[str, Split] = {
    "train": "train",
    "validation": "validation",
    "valid": "validation",
    "val": "validation",
    "test": "test",
}


def read_clips(path: Path, audio: Path | None = None, *, skip_missing: bool = False) -> list[Clip]:
    """`audio` is the folder that a manifest's file names start from; by default, the manifest's own."""
    if not path.exists():
        raise AudiotkError(f"{path} does not exist.")
    if path.is_dir():
        clips = read_class_folders(path)
    else:
        clips = locate(read_annotations(path), audio or path.parent, skip_missing=skip_missing)
    if not clips:
        raise AudiotkError(f"{path} holds no clips.")
    spellings = defaultdict(list)
    for label in class_names(clips):
        spellings[label.casefold()].append(repr(label))
    if twins := [" and ".join(labels) for labels in spellings.values() if len(labels) > 1]:
        raise AudiotkError(f"In {path}, labels differ only in letter case. Use one spelling:{listing(twins)}")
    return clips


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


def read_class_folders(root: Path) -> list[Clip]:
    """`root/<label>/...`, or `root/<split>/<label>/...` where every top folder is named after a split."""
    paths = [Path(path).relative_to(root) for path in find_audio([root])]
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
