"""The user's own clips."""

from pathlib import Path

from audiotk import Clip, Dataset
from audiotk.data.manifest import read_clips


class Manifest(Dataset):
    """A CSV or TSV manifest, or a folder of class folders.

    File names start from `audio`, or else from the manifest's own folder.
    """

    def __init__(self, *, path: Path, audio: Path | None = None, skip_missing: bool = False) -> None:
        self.path, self.audio, self.skip_missing = path, audio, skip_missing

    def clips(self) -> list[Clip]:
        return read_clips(self.path, self.audio, skip_missing=self.skip_missing)

    def is_local(self) -> bool:
        return self.path.exists()
