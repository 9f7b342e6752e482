"""Tables with a header row: CSV, TSV and workbooks."""

from collections.abc import Iterable, Iterator
from typing import IO

from audiotk import Annotations, FileResult, Format, LabelFile, Scan
from audiotk.data.cells import WORKBOOK_SUFFIXES, format_rows
from audiotk.data.labels.table import TableReader
from audiotk_builtin.formats.captions import has_rivals, has_several_windows

Row = list[object]


class Csv(Format):
    """Comma-separated values. It also reads any other table with a header, and workbooks."""

    tasks: tuple[str, ...] = ("tag", "detect", "caption")
    suffixes = (".csv",)
    label_suffixes: tuple[str, ...] = (".csv", ".tsv", ".tab", ".txt", *WORKBOOK_SUFFIXES)
    reading_order = 1  # after the formats of particular tools, whose files are tables too
    writes_clock = True
    separator = ","
    writes_event_scores = True

    def write(self, results: Iterable[FileResult], stream: IO, scan: Scan) -> None:
        # Rows come in groups, so that each recording's are written as soon as it is finished.
        if scan.task == "tag":
            row_groups = _tag_rows(results)
        elif scan.task == "detect":
            row_groups = self._event_rows(results, scan)
        else:
            row_groups = _caption_rows(results)
        for rows in row_groups:
            stream.write(format_rows(rows, self.separator))

    def read(self, file: LabelFile) -> Annotations | None:
        if file.table is None:
            return None
        return TableReader(file, file.table).read()

    def _event_rows(self, results: Iterable[FileResult], scan: Scan) -> Iterator[list[Row]]:
        header: Row = ["filename", "onset", "offset", "event_label"]
        if self.writes_event_scores:
            header.append("score")
        if scan.starts is not None:
            header.append("clock")
        yield [header]
        for result in results:
            rows = []
            for event in result.value:
                row = [result.file, round(event.onset, 3), round(event.offset, 3), event.label]
                if self.writes_event_scores:
                    row.append(round(event.score, 4))
                if scan.starts is not None:
                    row.append(scan.clock(result.file, event.onset))
                rows.append(row)
            yield rows


class Tsv(Csv):
    """Tab-separated values. Events are as in DESED, with no score."""

    tasks = ("tag", "detect")
    suffixes = (".tsv",)
    label_suffixes = ()  # `csv` reads these
    separator = "\t"
    writes_event_scores = False


def _tag_rows(results: Iterable[FileResult]) -> Iterator[list[Row]]:
    yield [["filename", "label", "score"]]
    for result in results:
        yield [[result.file, label, round(score, 6)] for label, score in result.value.items()]


def _caption_rows(results: Iterable[FileResult]) -> Iterator[list[Row]]:
    """DCASE's two columns, with times if a file has several windows, and scores for rivals."""
    results = list(results)
    has_times = any(has_several_windows(result.value) for result in results)
    has_scores = any(has_rivals(result.value) for result in results)
    header: Row = ["file_name", "caption_predicted"]
    if has_times:
        header += ["onset", "offset"]
    if has_scores:
        header.append("score")
    rows = [header]
    for result in results:
        for caption in result.value:
            row = [result.file, caption.label]
            if has_times:
                row += [round(caption.onset, 3), round(caption.offset, 3)]
            if has_scores:
                row.append(round(caption.score, 4))
            rows.append(row)
    yield rows
