"""Pairing the files of a prediction table with those of a reference table."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from audiotk.audio.read import SUFFIXES
from audiotk.errors import AudiotkError, listing


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/")).parts


def _without_suffix(parts: tuple[str, ...]) -> tuple[str, ...]:
    name = PurePosixPath(parts[-1] if parts else "")
    return (*parts[:-1], name.stem) if name.suffix.lower() in SUFFIXES else parts


def pair_files(predicted: Iterable[str], references: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """Reference name to predicted name, and the predicted names that are left over.

    Two paths match where one ends with the other. If either side has a name with no audio suffix, as that of
    a label file is, suffixes are ignored.
    """
    predicted, references = list(predicted), list(references)
    bare = any(_parts(name) == _without_suffix(_parts(name)) for name in (*predicted, *references))
    key = (lambda name: _without_suffix(_parts(name))) if bare else _parts
    exact, by_ending = defaultdict(list), defaultdict(list)
    for name in references:
        exact[parts := key(name)].append(name)
        for start in range(len(parts)):
            by_ending[parts[start:]].append(name)
    matched: dict[str, str] = {}
    strays = []
    for name in predicted:
        parts = key(name)
        endings = (exact[parts[start:]] for start in range(len(parts)) if parts[start:] in exact)
        candidates = next(endings, by_ending.get(parts, []))
        candidates = [other for other in candidates if _parts(other)[-1] == _parts(name)[-1]] or candidates
        if not candidates:
            strays.append(name)
        elif len(candidates) > 1:
            raise AudiotkError(f"{name} fits several files:{listing(candidates)}")
        elif matched.setdefault(candidates[0], name) != name:
            raise AudiotkError(f"Both {name} and {matched[candidates[0]]} fit {candidates[0]}.")
    return matched, strays


def match_files(predicted: Iterable[str], references: Iterable[str], *, complete: bool = True) -> dict[str, str]:
    """As `pair_files`; but every prediction needs a reference, and if `complete` the reverse."""
    references = list(references)
    matched, strays = pair_files(predicted, references)
    problems = [f"{len(strays)} predicted files have no reference:{listing(strays)}"] if strays else []
    if complete and (missed := [name for name in references if name not in matched]):
        problems.append(f"{len(missed)} reference files have no prediction:{listing(missed)}")
    if problems:
        raise AudiotkError("\n".join(problems))
    return matched
