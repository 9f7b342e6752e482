"""The user's own clips."""

from pathlib import Path

from audiotk import Clip, Dataset
from audiotk.data.manifest import read_clips, read_recordings


class Manifest(Dataset):
    """A CSV or TSV manifest, a folder of class folders, or Audacity or Raven labels.

    File names start from `audio`, or else from the manifest's own folder. `reviewed` adds further labels, such
    as corrected detections, whose audio is in `reviewed_audio` or beside them.
    """

    def __init__(
        self,
        *,
        path: Path,
        audio: Path | None = None,
        reviewed: Path | None = None,
        reviewed_audio: Path | None = None,
        skip_missing: bool = False,
    ) -> None:
        self.path, self.audio, self.skip_missing = path, audio, skip_missing
        self.reviewed, self.reviewed_audio = reviewed, reviewed_audio

    def clips(self) -> list[Clip]:
        more = read_recordings(self.reviewed, self.reviewed_audio) if self.reviewed else []
        return read_clips(self.path, self.audio, skip_missing=self.skip_missing, more=more)

    def is_local(self) -> bool:
        return self.path.exists()
