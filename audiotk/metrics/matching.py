"""Pairing the files of a prediction table with those of a reference table."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from audiotk.errors import AudiotkError, listing


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/")).parts


def match_files(predicted: Iterable[str], references: Iterable[str], *, complete: bool = True) -> dict[str, str]:
    """Reference name to predicted name. Two paths match where one ends with the other.

    Every prediction needs a reference, and if `complete` every reference needs a prediction.
    """
    references = list(references)
    exact = {_parts(name): name for name in references}
    by_ending = defaultdict(list)
    for parts, name in exact.items():
        for start in range(len(parts)):
            by_ending[parts[start:]].append(name)
    matched: dict[str, str] = {}
    strays = []
    for name in predicted:
        parts = _parts(name)
        endings = [exact[parts[start:]] for start in range(len(parts)) if parts[start:] in exact]
        candidates = endings[:1] or by_ending.get(parts, [])
        if not candidates:
            strays.append(name)
        elif len(candidates) > 1:
            raise AudiotkError(f"The prediction for {name} fits several references:{listing(candidates)}")
        elif matched.setdefault(candidates[0], name) != name:
            raise AudiotkError(f"Both {name} and {matched[candidates[0]]} fit the reference {candidates[0]}.")
    problems = [f"{len(strays)} predicted files have no reference:{listing(strays)}"] if strays else []
    if complete and (missed := [name for name in references if name not in matched]):
        problems.append(f"{len(missed)} reference files have no prediction:{listing(missed)}")
    if problems:
        raise AudiotkError("\n".join(problems))
    return matched
