"""A file of results for each recording."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from audiotk.files import StrPath, replacing
from audiotk.outputs import deliver, pending_path


def mirrored(
    given: Sequence[StrPath], files: Sequence[str], folder: Path, suffix: str
) -> dict[str, Path]:
    """A path for each file that mirrors, under `folder`, those of the folders that were `given`.

    If the recordings are themselves under `folder`, it lies beside each. `a.wav` beside `a.mp3`
    keeps its suffix.
    """
    given_paths = [_absolute(path) for path in given]
    root = _absolute(folder)
    if not all(path.is_relative_to(root) for path in given_paths):
        root = Path(os.path.commonpath([path.parent for path in given_paths]))
    paths = {file: _absolute(file) for file in files}
    stems = Counter(path.with_suffix("") for path in paths.values())
    places = {}
    for file, path in paths.items():
        stem = path.with_suffix("")
        name = path if stems[stem] > 1 else stem
        places[file] = folder / f"{name.relative_to(root)}{suffix}"
    return places


def _absolute(path: StrPath) -> Path:
    return Path(os.path.normpath(Path(path).absolute()))


class RecordingFiles:
    """The files of a scan's results, one for each recording.

    A new one appears at once. One that replaces an earlier result waits beside it until `finish`.
    """

    def __init__(self, places: dict[str, Path]) -> None:
        self.places = places

    def has(self, file: str) -> bool:
        return self.places[file].exists()

    @contextmanager
    def writing(self, file: str) -> Iterator[Path]:
        place = self.places[file]
        with replacing(pending_path(place), durable=False) as partial:
            yield partial
        if not place.exists():
            deliver(place)

    def finish(self, files: Iterable[str]) -> None:
        for file in files:
            if pending_path(self.places[file]).exists():
                deliver(self.places[file])
