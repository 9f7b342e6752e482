"""The start time that a recorder wrote inside its file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import BinaryIO

from audiotk.audio.chunks import LAYOUTS, Layout, read_header, walk_chunks
from audiotk.audio.file_view import read_at
from audiotk.errors import AudioError

_LONGEST_CHUNK = 1 << 20  # bytes that are read of one
_GUANO_TIMESTAMP = re.compile(r"^[ \t]*Timestamp[ \t]*:([^\n\0]*)", re.MULTILINE)
# The first firmware names no zone, and means UTC. Some pad an offset's minutes with a space.
_AUDIOMOTH = re.compile(
    r"Recorded at (?P<time>\d\d:\d\d:\d\d \d\d/\d\d/\d{4})"
    r"(?: \(UTC(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[ \d]\d))?)?\))?(?! \()"
)
_BEXT_ORIGINATION = slice(320, 338)  # the date and then the time, whose separators are free
_BEXT_TIME = re.compile(r"(\d{4})\D(\d\d)\D(\d\d)(\d\d)\D(\d\d)\D(\d\d)")


def metadata_times(path: Path) -> Iterator[datetime]:
    """Those of GUANO, AudioMoth's comment, Frontier Labs' tag and broadcast WAV, in that order."""
    texts = _texts(path)
    comments = " ".join(texts.values())
    for parse, text in (
        (_guano_time, texts.get("guan", "")),
        (_audiomoth_time, comments),
        (datetime.fromisoformat, texts.get("recordingstart", "").strip()),
        (_broadcast_time, texts.get("bext", "")),
    ):
        with suppress(ValueError):
            yield parse(text)


def _texts(path: Path) -> dict[str, str]:
    """A WAV's chunks or another format's tags, by their names in lower case."""
    try:
        with path.open("rb") as file:
            magic = read_at(file, 0, 4)
            if magic in LAYOUTS:
                return _chunk_texts(file, magic, LAYOUTS[magic])
        from audiotk.audio import ffmpeg  # a scan of WAV files need not wait for PyAV to load

        return ffmpeg.read_tags(path)
    except AudioError, OSError:  # whoever reads its sound names such a file
        return {}


def _chunk_texts(file: BinaryIO, magic: bytes, layout: Layout) -> dict[str, str]:
    chunks = list(walk_chunks(file, layout))
    header = read_header(file, magic) if magic == b"RF64" else None
    if header is not None:  # the size of its sound is not in that chunk
        after_sound = header.sound_start + layout.padded(header.sound_size.value)
        chunks += walk_chunks(file, layout, after_sound)
    texts: dict[str, str] = {}
    for chunk in chunks:
        name = chunk.name.decode("latin-1").lower()
        if name in ("guan", "list", "bext") and 0 < chunk.size <= _LONGEST_CHUNK:
            content = read_at(file, chunk.start, chunk.size)
            texts[name] = texts.get(name, "") + content.decode("latin-1")
    return texts


def _matched(pattern: re.Pattern[str], text: str) -> re.Match[str]:
    match = pattern.search(text)
    if match is None:
        raise ValueError("there is no time")
    return match


def _guano_time(text: str) -> datetime:
    written = _matched(_GUANO_TIMESTAMP, text)[1].strip()
    if ":" not in written:
        raise ValueError("a date alone is not midnight")
    # Wildlife Acoustics may give an offset's hours one digit, as in -7:00.
    return datetime.fromisoformat(re.sub(r"([+-])(\d:\d\d)$", r"\g<1>0\2", written))


def _audiomoth_time(text: str) -> datetime:
    match = _matched(_AUDIOMOTH, text)
    offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    if match["sign"] == "-":
        offset = -offset
    return datetime.strptime(match["time"], "%H:%M:%S %d/%m/%Y").replace(tzinfo=timezone(offset))


def _broadcast_time(text: str) -> datetime:
    fields = _matched(_BEXT_TIME, text[_BEXT_ORIGINATION]).groups()
    return datetime.strptime("".join(fields), "%Y%m%d%H%M%S")
