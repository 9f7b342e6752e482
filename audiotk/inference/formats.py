"""A scan's results as text, one file's worth at a time."""

import io
import itertools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from audiotk.data.tables import format_rows
from audiotk.errors import printable, unknown
from audiotk.inference.info import ModelInfo
from audiotk.inference.model import FileResult


@dataclass(frozen=True)
class Format:
    header: str
    text: Callable[[FileResult], str]


@dataclass(frozen=True)
class Whole:
    """A format that can be written only once every result is known."""

    content: Callable[[list[FileResult]], bytes]


def _table(lines: Callable[[FileResult], list[str]]) -> Format:
    return Format("", lambda r: "\n  ".join(map(printable, [r.file, *lines(r)])) + "\n")


def _json_lines(key: str, value: Callable[[FileResult], object]) -> Format:
    return Format("", lambda r: json.dumps({"file": r.file, key: value(r)}) + "\n")


def _delimited(header: Sequence[str], rows: Callable[[FileResult], list[list[object]]], separator: str) -> Format:
    return Format(format_rows([header], separator), lambda r: format_rows(rows(r), separator))


def _tag_rows(result: FileResult) -> list[list[object]]:
    return [[result.file, label, round(score, 6)] for label, score in result.value.items()]


def _event_rows(result: FileResult) -> list[list[object]]:
    return [[result.file, round(e.onset, 3), round(e.offset, 3), e.label, round(e.score, 4)] for e in result.value]


def _event_lines(result: FileResult) -> list[str]:
    return [f"{e.onset:9.2f} {e.offset:9.2f}  {e.score:.2f}  {e.label}" for e in result.value] or ["no events"]


def _caption_lines(result: FileResult) -> list[str]:
    timed = len(result.value) > 1
    return [f"{w.onset:9.2f} {w.offset:9.2f}  {w.label}" if timed else w.label for w in result.value]


def _caption_csv(results: list[FileResult]) -> bytes:
    """DCASE's two columns; if any file has several windows, their times too."""
    columns = 4 if any(len(result.value) > 1 for result in results) else 2
    rows = [[r.file, w.label, round(w.onset, 3), round(w.offset, 3)] for r in results for w in r.value]
    text = format_rows(row[:columns] for row in [["file_name", "caption_predicted", "onset", "offset"], *rows])
    return text.encode(errors="backslashreplace")


def _arrays(results: list[FileResult], *, named: bool) -> bytes:
    content, matrix = io.BytesIO(), np.array([result.value for result in results], np.float32)
    if named:
        np.savez(content, files=np.array([result.file for result in results]), embeddings=matrix)
    else:
        np.save(content, matrix)
    return content.getvalue()


def _audacity_text(result: FileResult) -> str:
    return "".join(f"{e.onset:.6f}\t{e.offset:.6f}\t{printable(e.label)}\n" for e in result.value)


def _score_table(info: ModelInfo) -> Format:
    """The layout that sed_scores_eval reads."""

    def text(result: FileResult) -> str:
        times = [round(frame * info.frame_step, 6) for frame in range(len(result.value))]
        spans = [span for span in itertools.pairwise([*times, np.inf]) if span[0] < result.duration]
        spans[-1] = spans[-1][0], round(result.duration, 6)
        rows = (
            [*span, *scores] for span, scores in zip(spans, result.value.astype(float).round(6).tolist(), strict=False)
        )
        return format_rows([["onset", "offset", *(info.labels or ())], *rows], "\t")

    return Format("", text)


def _raven(info: ModelInfo) -> Format:
    """Raven lays several files end to end, so its times count from the start of the first."""
    selections, elapsed = itertools.count(1), 0.0

    def rows(result: FileResult) -> list[list[object]]:
        nonlocal elapsed
        start, elapsed = elapsed, elapsed + result.duration
        path = str(Path(result.file).absolute())
        return [
            [
                *(next(selections), "Spectrogram 1", 1, round(start + e.onset, 6), round(start + e.offset, 6)),
                *(0, info.sample_rate // 2, path, e.onset, e.label, round(e.score, 4)),
            ]
            for e in result.value
        ]

    return _delimited(_RAVEN_COLUMNS, rows, "\t")


_TAG_COLUMNS = ["filename", "label", "score"]
_EVENT_COLUMNS = ["filename", "onset", "offset", "event_label"]
_CAPTION_KEYS = ["onset", "offset", "caption", "score"]
_RAVEN_COLUMNS = [
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"),
    *("Begin Path", "File Offset (s)", "Annotation", "Score"),
]
# By task; the first is the default.
FORMATS: dict[str, dict[str, Format | Whole | Callable[[ModelInfo], Format]]] = {
    "tag": {
        "table": _table(lambda r: [f"{score:.3f}  {label}" for label, score in r.value.items()]),
        "jsonl": _json_lines("scores", lambda r: r.value),
        "csv": _delimited(_TAG_COLUMNS, _tag_rows, ","),
        "tsv": _delimited(_TAG_COLUMNS, _tag_rows, "\t"),
    },
    "detect": {
        "table": _table(_event_lines),
        "jsonl": _json_lines("events", lambda r: [event._asdict() for event in r.value]),
        "csv": _delimited([*_EVENT_COLUMNS, "score"], _event_rows, ","),
        "tsv": _delimited(_EVENT_COLUMNS, lambda r: [row[:4] for row in _event_rows(r)], "\t"),
        "audacity": Format("", _audacity_text),
        "raven": _raven,
    },
    "frames": {"scores": _score_table},
    "caption": {
        "table": _table(_caption_lines),
        "csv": Whole(_caption_csv),
        "jsonl": _json_lines("captions", lambda r: [dict(zip(_CAPTION_KEYS, w, strict=True)) for w in r.value]),
    },
    "embed": {
        "npz": Whole(partial(_arrays, named=True)),
        "npy": Whole(partial(_arrays, named=False)),
        "jsonl": _json_lines("embedding", lambda r: r.value.tolist()),
    },
}
FILE_FOR_EACH = {"audacity": ".txt", "scores": ".tsv"}


def make_format(task: str, name: str, info: ModelInfo) -> Format | Whole:
    if name not in FORMATS[task]:
        raise unknown(f"format for {task}", name, FORMATS[task])
    layout = FORMATS[task][name]
    return layout(info) if callable(layout) else layout
