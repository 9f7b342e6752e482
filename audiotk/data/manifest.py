"""Clips from a manifest, or from a folder of class folders."""

import itertools
import logging
import unicodedata
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from audiotk.audio.read import AudioStream, find_audio
from audiotk.data.annotations import SPLITS, Annotation, annotations_of
from audiotk.data.clips import AudioFile, Clip, class_names
from audiotk.data.excerpts import cut_long
from audiotk.data.label_files import Timelines, read_label_file, read_label_folder, recording_name
from audiotk.data.matching import pair_files
from audiotk.data.tables import clean_label, read_table
from audiotk.errors import AudioError, AudiotkError, faulty, listing
from audiotk.files import cpu_count

log = logging.getLogger("audiotk")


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
        problems: list[str] = []
        notes = annotations_of(read_table(path, problems=problems), problems)
        return locate(notes, audio or path.parent, skip_missing=skip_missing, problems=problems)
    root = audio or (path if path.is_dir() else path.parent)
    timed, others = _with_audio(timelines, root) if timelines else ({}, [])
    if not timed and path.is_dir():
        return read_class_folders(path)
    if others and audio is None and path.is_dir() and all("/" in name for name in others):
        classes = {
            label for name in (*others, *(clip.name for clip in timed.values())) for label in Path(name).parts[:-1]
        }
        if not classes.issuperset(class_names(timed.values())):
            raise AudiotkError(
                f"In {path}, only some recordings have label files, and their labels are not the folders' names. If "
                "these are class folders, use those names. If not, set data.audio to this folder, which leaves out "
                "the recordings without label files."
            )
        clips = read_class_folders(path)
        return [replace(timed.get(clip.audio.fingerprint(), clip), split=clip.split) for clip in clips]
    if others:
        log.warning("%d recordings in %s have no labels, and are left out.", len(others), root)
    return list(timed.values())


def _with_audio(timelines: Timelines, root: Path) -> tuple[dict[str, Clip], list[str]]:
    """The labelled recordings by fingerprint, and the names of the others under `root`."""
    files = {Path(file).relative_to(root).as_posix(): Path(file) for file in find_audio([root])}
    known = {path.resolve() for path in files.values()}
    files |= {
        n: Path(n) for n in timelines if Path(n).is_absolute() and Path(n).is_file() and Path(n).resolve() not in known
    }
    matched, strays = pair_files(timelines, files)
    if strays := [name for name in strays if timelines[name]]:
        raise AudiotkError(f"These labels have no recording in {root}. Say where the audio is:{listing(strays)}")
    clips = [
        Clip(
            file, AudioFile(files[file]), tuple(dict.fromkeys(e.label for e in timelines[name])), tuple(timelines[name])
        )
        for file, name in matched.items()
    ]
    return {clip.audio.fingerprint(): clip for clip in clips}, [name for name in files if name not in matched]


def find_file(folder: Path, name: str) -> Path | None:
    """Tries the name as written, then without outer spaces, then in either way of writing accents."""
    bare = name.strip()
    for spelling in (name, bare, unicodedata.normalize("NFC", bare), unicodedata.normalize("NFD", bare)):
        if (folder / spelling).is_file():
            return folder / spelling
    return None


def locate(
    annotations: dict[str, Annotation], folder: Path, *, skip_missing: bool = False, problems: Sequence[str] = ()
) -> list[Clip]:
    """Join annotations to their audio. Any error lists every fault: `problems`, missing files and unreadable ones."""
    clips, missing = [], []
    for name, note in annotations.items():
        path = find_file(folder, note.written_name)
        if path is None:
            missing.append(f"{note.origin}: {name} is not in {folder}.")
            continue
        labels = None if note.labels is None else tuple(note.labels)
        events = None if note.events is None else tuple(note.events)
        clip = Clip(name, AudioFile(path), labels, events, tuple(note.captions), note.split, note.fold, note.group)
        clips.append(replace(clip, origin=note.origin))
    if problems or (missing and not skip_missing):
        raise faulty([*problems, *missing, *unreadable(clips)])
    if missing:
        log.warning("%d of %d files are missing, and are left out:%s", len(missing), len(annotations), listing(missing))
    return clips


def unreadable(clips: Sequence[Clip]) -> list[str]:
    """A message for each clip whose file does not decode."""

    def fault(clip: Clip) -> str:
        try:
            if isinstance(clip.audio, AudioFile):
                deque(AudioStream(clip.audio.path, None), maxlen=0)
        except AudioError as error:
            return clip.describe(error)
        return ""

    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(filter(None, pool.map(fault, clips)))


def read_class_folders(root: Path) -> list[Clip]:
    """`root/<label>/...`, or `root/<split>/<label>/...` where every top folder is named after a split."""
    paths = [Path(path).relative_to(root) for path in find_audio([root])]
    under_split = [path.parts[0].casefold() in SPLITS for path in paths]
    has_splits = all(under_split)
    if not has_splits and any(len(path.parts) > 2 for path in itertools.compress(paths, under_split)):
        other = paths[under_split.index(False)].parts[0]
        raise AudiotkError(f"{root} has folders named after splits beside {other}. Name all train, validation or test.")
    if loose := [str(path) for path in paths if len(path.parts) < 2 + has_splits]:
        raise AudiotkError(f"In {root}, these files are in no class folder, so have no label:{listing(loose)}")
    return [
        Clip(
            path.as_posix(),
            AudioFile(root / path),
            labels=(clean_label(path.parts[has_splits]),),
            split=SPLITS[path.parts[0].casefold()] if has_splits else None,
        )
        for path in paths
    ]
