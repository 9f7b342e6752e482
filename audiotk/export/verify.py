"""Checking an exported graph against the PyTorch model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import onnx
import torch
from onnx import helper

from audiotk.errors import ExportError
from audiotk.inference.graphs import clears_padding
from audiotk.inference.ort import Session, plain_session
from audiotk.models.base import AudioModel
from audiotk.models.runtime import evaluating

TOLERANCE = 1e-3
_ALLOWED_TIES = 1
"""Rounding may decide a tie between two captions, whose scores are still compared."""
_UNPADDED_SECONDS = (0.01, 0.83, 1.37)

Feed = dict[str, np.ndarray]


def probe_audio(clips: int, samples: int, seed: int = 0) -> np.ndarray:
    """Noise and a sweep under a changing envelope, so that every band and frame differs.

    Args:
        clips: How many clips to make.
        samples: The length of each.
        seed: Of the random choices.

    Returns:
        Float32, [clips, samples].
    """
    random = np.random.default_rng(seed)
    time = np.arange(samples) / max(samples, 1)
    sweep = np.sin(time**2 * samples * random.uniform(0.1, 1.2, (clips, 1)))
    envelope = 1.1 + np.sin(time * random.uniform(5, 30, (clips, 1)))
    noise = 0.3 * random.standard_normal((clips, samples))
    return (0.1 * envelope * (sweep + noise)).astype(np.float32)


def difference_between(wanted: np.ndarray, got: np.ndarray) -> float:
    """The largest difference: absolute for scores, and relative for unbounded outputs.

    Args:
        wanted: The reference.
        got: What is compared with it. Another shape gives infinity.
    """
    if wanted.shape != got.shape:
        return np.inf
    # The empty places of an n-best list score minus infinity.
    wanted = np.nan_to_num(wanted, nan=np.nan, neginf=0)
    got = np.nan_to_num(got, nan=np.nan, neginf=0)
    return float(np.abs(wanted - got).max() / max(np.abs(wanted).max(), 1))


def verify(model: AudioModel, graph: bytes | str) -> float:
    """The largest difference at other lengths and batch sizes than the traced one, padded or not.

    Args:
        model: The PyTorch model.
        graph: Its export, or the path of that.

    Raises:
        ExportError: If the graph fails, or differs by more than `TOLERANCE`.
    """
    return _compare(model, _open(graph))


def verify_and_check_masks(model: AudioModel, proto: onnx.ModelProto) -> float:
    """As `verify`, and take the mark off each padding mask that inference must not drop.

    A marked mask is dropped from batches of equal lengths. That is wrong for one that clears
    something even there, as where an encoder adds padding of its own.

    Args:
        model: The PyTorch model.
        proto: Its export, which is changed in place.
    """
    nodes = [node for node in proto.graph.node if clears_padding(node)]
    masks = sorted({node.input[0] for node in nodes})
    session = _open(_with_more_outputs(proto, masks))
    difference = _compare(model, session)
    needed = _masks_in_use_unpadded(session, masks, model.encoder.sample_rate)
    for node in nodes:
        if node.input[0] in needed:
            node.ClearField("metadata_props")
    return difference


def _with_more_outputs(proto: onnx.ModelProto, masks: Sequence[str]) -> bytes:
    outputs = proto.graph.output
    count = len(outputs)
    for name in masks:
        outputs.append(helper.make_tensor_value_info(name, onnx.TensorProto.BOOL, None))
    graph = proto.SerializeToString()
    del outputs[count:]
    return graph


def _masks_in_use_unpadded(session: Session, masks: Sequence[str], rate: int) -> set[str]:
    in_use: set[str] = set()
    if not masks:
        return in_use
    for seconds in _UNPADDED_SECONDS:
        samples = int(seconds * rate)
        with _failing_as(f"fails on a clip of {samples} samples"):
            values = session.run(masks, {"waveform": probe_audio(1, samples)})
        in_use.update(name for name, mask in zip(masks, values, strict=True) if not mask.all())
    return in_use


@contextmanager
def _failing_as(failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ExportError(f"The exported graph {failure}: {error!s:.400}") from error


def _open(graph: bytes | str) -> Session:
    with _failing_as("fails to open"):
        return plain_session(graph)


def _probe_batches(rate: int) -> Iterator[tuple[list[int], Feed]]:
    """The lengths of each batch's clips, and the graph's inputs."""
    very_short = rate // 100
    yield [very_short], {"waveform": probe_audio(1, very_short)}

    equal = int(0.83 * rate)
    waveform = probe_audio(2, equal)
    waveform[1] = 0  # silence, where an epsilon matters
    yield [equal, equal], {"waveform": waveform}

    lengths = [int(2.9 * rate), rate // 3, int(1.7 * rate), 5]
    waveform = probe_audio(len(lengths), max(lengths))
    yield lengths, {"waveform": waveform, "lengths": np.array(lengths, np.int64)}


def _compare(model: AudioModel, session: Session) -> float:
    largest = 0.0
    ties = 0
    for lengths, feed in _probe_batches(model.encoder.sample_rate):
        with evaluating(model):
            expected = model(*map(torch.from_numpy, feed.values()))
        with _failing_as(f"fails on clips of {lengths} samples"):
            found = session.run(list(expected), feed)

        for name, got in zip(expected, found, strict=True):
            wanted = expected[name].numpy()
            difference = difference_between(wanted, got)
            if name.endswith("tokens") and np.isfinite(difference):
                if name == "tokens":
                    ties += int((wanted != got).any(axis=1).sum())
                difference = 0 if ties <= _ALLOWED_TIES else np.inf
            if not difference <= TOLERANCE:  # true of NaN as well
                raise ExportError(
                    f"The exported `{name}` differs from PyTorch's by {difference:.2g} "
                    f"on clips of {lengths} samples."
                )
            largest = max(largest, difference)
    return largest
