"""Finding files that hold the same sound, whatever their format, sample rate or level.

Each file's first seconds become a signature: the signs of its band energies' changes over time and
frequency (after Haitsma and Kalker, 2002). Lossy coding keeps most signs, and two different
recordings share only about half.
"""

import contextlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from audiotk.audio.decode import Samples
from audiotk.audio.read import AudioStream
from audiotk.errors import AudioError
from audiotk.files import cache_folder, digest, file_digest, write_json
from audiotk.memory import Memory
from audiotk.workers import on_files

_RATE = 8000
_HOP = 512
_WINDOW = 2 * _HOP
_FRAMES = 96  # about 6 s
_BAND_EDGES = np.geomspace(25, 440, 18).round().astype(int)  # FFT bins: 200 Hz to 3.4 kHz
_SILENT_PEAK = 1e-4
_RANGE = 1e-6  # 60 dB. Below that, a band holds only the noise of a codec or a format.
_LEAST_CHANGE = 0.05  # in the natural logarithm of energy; a smaller one has no sign
_LEAST_SIGNS = 80
_SIMILARITY = 0.7  # cosine
_MOST_MATCHES = 8  # for each file
_SKETCH_SIZE = 128
_SKETCH_SIMILARITY = 0.45
_ROWS_AT_ONCE = 512
_COLUMNS_AT_ONCE = 2048  # so that their products stay in the processor's cache
_VERSION = 1


class _Signature(NamedTuple):
    samples_digest: str
    """For sounds that are too short or too steady to be told apart by their signs."""
    signs: np.ndarray
    """[frames × bands] of -1 and 1; and 0 where the sound is too faint or does not change."""

    @property
    def nbytes(self) -> int:
        return self.signs.nbytes


_recent = Memory[_Signature](32 * 2**20)
"""By the file's digest. Each fold's split, and then the search for leaks, ask for most again."""


def find_copies(paths: Collection[Path]) -> list[tuple[Path, Path]]:
    """Enough pairs of files to connect all that hold one sound. Byte-for-byte copies count once."""
    by_digest = {file_digest(path): path for path in paths if path.is_file()}
    if len(by_digest) < 2:
        return []
    by_digest = dict(sorted(by_digest.items()))
    files = list(by_digest.values())
    stored = cache_folder("copies", f"{digest([_VERSION, list(by_digest)])}.json")
    try:
        pairs = json.loads(stored.read_bytes())
    except OSError, ValueError:
        signatures = _signatures(by_digest)
        pairs = _equal_pairs(signatures) + _similar_pairs(signatures)
        with contextlib.suppress(OSError):
            write_json(stored, pairs)
    return [(files[first], files[second]) for first, second in pairs]


def _signatures(by_digest: dict[str, Path]) -> list[_Signature]:
    found = {key: signature for key in by_digest if (signature := _recent.find(key))}
    new = [key for key in by_digest if key not in found]
    made = on_files(_signature, [by_digest[key] for key in new])
    for key, signature in zip(new, made, strict=True):
        found[key] = signature
        _recent.keep(key, signature)
    return [found[key] for key in by_digest]


def _opening(path: Path) -> Samples:
    """The start of the sound, after any whole seconds of digital silence."""
    wanted = (_FRAMES + 2) * _HOP
    samples = np.empty(0, np.float32)
    for block in AudioStream(path, _RATE):
        samples = np.concatenate([samples, block])
        while len(samples) > _RATE and np.abs(samples[:_RATE]).max() < _SILENT_PEAK:
            samples = samples[_RATE:]
        if len(samples) >= wanted:
            break
    return samples[:wanted]


def _signature(path: Path) -> _Signature:
    signs = np.zeros((_FRAMES, len(_BAND_EDGES) - 2), np.int8)
    try:
        samples = _opening(path)
    except AudioError:  # it is named when the clips are read
        return _Signature(file_digest(path), signs.ravel())
    if len(samples) >= 3 * _HOP:
        window = np.hanning(_WINDOW).astype(np.float32)
        frames = np.lib.stride_tricks.sliding_window_view(samples, _WINDOW)[::_HOP]
        power = np.abs(np.fft.rfft(frames * window)) ** 2
        energy = np.add.reduceat(power, _BAND_EDGES, axis=1)[:, :-1]  # [frames, bands]
        floor = power.max() * _RANGE + 1e-20
        log_energy = np.log(np.maximum(energy, floor))
        change_in_time = np.diff(log_energy, axis=0)
        change = np.diff(change_in_time, axis=1)
        signs[: len(change)] = np.where(np.abs(change) > _LEAST_CHANGE, np.sign(change), 0)
    if np.count_nonzero(signs) < _LEAST_SIGNS:
        signs[:] = 0
    # A file that is empty in this range, as an ultrasonic one may be, says nothing about its sound.
    if np.abs(samples).max() < _SILENT_PEAK:
        return _Signature(file_digest(path), signs.ravel())
    return _Signature(xxhash.xxh3_128_hexdigest(samples.tobytes()), signs.ravel())


def _equal_pairs(signatures: list[_Signature]) -> list[tuple[int, int]]:
    """Each file with the first that has the same samples."""
    first_with: dict[str, int] = {}
    pairs = []
    for index, signature in enumerate(signatures):
        if signature.samples_digest in first_with:
            pairs.append((first_with[signature.samples_digest], index))
        else:
            first_with[signature.samples_digest] = index
    return pairs


def _similar_pairs(signatures: list[_Signature]) -> list[tuple[int, int]]:
    """Each file with the earlier ones that are like it."""
    signed = [index for index, signature in enumerate(signatures) if signature.signs.any()]
    if not signed:
        return []
    signs = [signatures[index].signs for index in signed]
    sketches = _sketches(signs)
    pairs = []
    for start in range(0, len(signs), _ROWS_AT_ONCE):
        for row, candidates in _candidates(sketches, start).items():
            similarity = _unit(np.stack([signs[each] for each in candidates])) @ _unit(signs[row])
            matches = candidates[similarity > _SIMILARITY][:_MOST_MATCHES]
            pairs += [(signed[earlier], signed[row]) for earlier in matches]
    return pairs


def _candidates(sketches: np.ndarray, start: int) -> dict[int, np.ndarray]:
    """For the block of rows from `start`, those that have any: the earlier rows near to each."""
    end = min(start + _ROWS_AT_ONCE, len(sketches))
    is_near = np.empty((end - start, end), bool)
    for first in range(0, end, _COLUMNS_AT_ONCE):
        columns = slice(first, min(first + _COLUMNS_AT_ONCE, end))
        is_near[:, columns] = sketches[start:end] @ sketches[columns].T > _SKETCH_SIMILARITY
    is_near[:, start:] = np.tril(is_near[:, start:], -1)
    rows = np.flatnonzero(is_near.any(axis=1)).tolist()
    return {start + row: np.flatnonzero(is_near[row]) for row in rows}


def _sketches(signs: list[np.ndarray]) -> np.ndarray:
    """Short random projections [files, _SKETCH_SIZE], which find the candidates cheaply."""
    random = np.random.default_rng(0)
    projection = random.standard_normal((len(signs[0]), _SKETCH_SIZE), np.float32)
    sketches = np.empty((len(signs), _SKETCH_SIZE), np.float32)
    for start in range(0, len(signs), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        sketches[rows] = _unit(np.stack(signs[rows]) @ projection)
    return sketches


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)
