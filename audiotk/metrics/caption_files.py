"""Scoring a file of captions against a file of references."""

from pathlib import Path

from audiotk.data.annotations import read_annotations
from audiotk.data.matching import match_files
from audiotk.errors import AudiotkError, listing
from audiotk.files import StrPath
from audiotk.metrics.captions import CaptionResults, report_missing


def score_captions(predictions: StrPath, references: StrPath, *, java: bool = True) -> dict[str, float]:
    """BLEU, ROUGE-L and CIDEr-D with 95% intervals; and with `java`, what its tools can add.

    A metric that cannot be computed is left out, and logged with the reason. An empty prediction scores 0.
    """
    predicted, wanted = read_annotations(Path(predictions)), read_annotations(Path(references))
    for path, notes in ((predictions, predicted), (references, wanted)):
        if not any(note.captions for note in notes.values()):
            raise AudiotkError(f"{path} has no captions, in a column such as `caption` or `caption_predicted`.")
    if several := [name for name, note in predicted.items() if len(note.captions) > 1]:
        raise AudiotkError(f"These files have more than one predicted caption:{listing(several)}")
    if bare := [name for name, note in wanted.items() if not note.captions]:
        raise AudiotkError(f"These files have no reference caption:{listing(bare)}")
    matched = match_files(predicted, wanted)
    report_missing(len(wanted), use_java=java)
    captions = ["".join(predicted[matched[name]].captions) for name in wanted]
    return CaptionResults(captions, [note.captions for note in wanted.values()]).with_intervals(use_java=java)
