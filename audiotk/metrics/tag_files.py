"""Scoring a file of predicted tags against a manifest."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from audiotk.data.annotations import Annotation, read_annotations
from audiotk.data.manifest import read_class_folders
from audiotk.data.matching import match_files
from audiotk.data.tables import clean_label, read_json_lines, read_table, read_text
from audiotk.errors import AudiotkError, listing
from audiotk.files import StrPath
from audiotk.metrics.tags import TagResults

log = logging.getLogger("audiotk")
Scores = dict[str, dict[str, float]]


def score_tags(
    predictions: StrPath, references: StrPath, *, threshold: float = 0.5, split: str | None = None
) -> dict[str, float]:
    """F1, mAP and accuracy with 95% bootstrap intervals. `split` keeps one split of the references."""
    scores = read_tag_scores(Path(predictions))
    notes = _read_references(Path(references))
    if any(note.labels is None for note in notes.values()):
        raise AudiotkError(f"{references} needs a `label` or `labels` column.")
    matched = match_files(scores, notes, complete=split is None)
    if split is not None:
        notes = {name: note for name, note in notes.items() if note.split == split}
        match_files([name for name in notes if name in matched], notes)
    if not notes:
        raise AudiotkError(f"{references} has no clips to score.")
    predicted = {label for row in scores.values() for label in row}
    true = {label for note in notes.values() for label in note.labels or ()}
    if unscored := sorted(true - predicted):
        log.warning("These reference labels are never predicted, and count as missed:%s", listing(unscored))
    labels = sorted(predicted | true)
    # A label that `--top` left out ranks below every listed one.
    matrix = np.array([[scores[matched[name]].get(label, -np.inf) for label in labels] for name in notes])
    truth = np.array([[label in (note.labels or ()) for label in labels] for note in notes.values()], bool)
    return TagResults(matrix, truth, threshold).with_intervals()


def _read_references(path: Path) -> dict[str, Annotation]:
    if not path.is_dir():
        return read_annotations(path)
    clips = read_class_folders(path)
    return {clip.name: Annotation(clip.name, labels=list(clip.labels or ()), split=clip.split) for clip in clips}


def read_tag_scores(path: Path) -> Scores:
    """JSON Lines or CSV as `audiotk tag` writes them, or a manifest, whose labels score 1."""
    if read_text(path).lstrip().startswith("{"):
        return _read_json_lines(path)
    table = read_table(path)
    if not table.has("label", "score"):
        notes = read_annotations(path)
        if any(note.labels is None for note in notes.values()):
            raise table.lacks("the columns `label` and `score`, or `labels`")
        return {name: dict.fromkeys(note.labels or (), 1.0) for name, note in notes.items()}
    scores: Scores = {}
    for row in table.rows:
        score = row.number("score")
        if scores.setdefault(row["filename"], {}).setdefault(clean_label(row["label"]), score) != score:
            raise row.error(f"{row['filename']} already has another score for {row['label']}")
    return scores


def _read_json_lines(path: Path) -> Scores:
    scores: Scores = {}

    def add(record: Any) -> None:
        row = {clean_label(label): float(score) for label, score in record["scores"].items()}
        if not np.isfinite(list(row.values())).all():
            raise ValueError("a score is not finite")
        if scores.setdefault(str(record["file"]), row) != row:
            raise ValueError("the file already has other scores")

    read_json_lines(path, add, '{"file": ..., "scores": {label: score}}')
    return scores
