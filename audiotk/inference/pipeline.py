"""Decoding, batching and the model, all running at once in bounded memory.

Several recordings are decoded at once, and their windows take turns through the model. Outputs
wait until the reader reaches their recording. Only the reader's thread decides what goes next, so
the batches are the same from run to run.
"""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from audiotk.audio.windows import Window
from audiotk.errors import AudioError
from audiotk.files import cpu_count
from audiotk.inference.runtime import Outputs, Runtime

MAX_WAITING_BYTES = 64 << 20
"""While more outputs than this wait for the reader, only the earliest recording is decoded."""
_BYTES_AROUND_AN_OUTPUT = 4096  # an allowance for the Python objects
_LARGE_BLOCK_BYTES = 16 << 20
_WINDOWS_IN_A_TURN = 2  # so that a short recording shows its end in its first turn


class WindowOutput(NamedTuple):
    """One window's outputs. `start` and `end` are in samples."""

    start: int
    end: int
    outputs: Outputs


@dataclass(eq=False)
class _Recording:
    """How far one recording has come."""

    windows: Iterator[Window]
    decoded: bool = False
    """Whether decoding has reached the end, or `error`."""
    error: AudioError | None = None
    in_progress: int = 0
    """Windows that are decoded, but have no outputs yet."""
    waiting: deque[WindowOutput] = field(default_factory=deque)


class _Turn(NamedTuple):
    """What one spell of decoding gave."""

    windows: list[Window]
    error: AudioError | None = None


class _Item(NamedTuple):
    recording: _Recording
    window: Window


_Batch = list[_Item]
_BatchOutput = list[tuple[_Recording, WindowOutput]]


def run_windows(
    runtime: Runtime, recordings: Iterable[Iterator[Window]], names: Sequence[str]
) -> Iterator[Iterator[WindowOutput]]:
    """For each recording in order, its windows' outputs.

    Args:
        runtime: The model.
        recordings: Each one's windows, which are taken on other threads.
        names: The outputs to compute.

    Yields:
        One iterator a recording, good until the next is asked for. If the recording cannot be
        read to its end, the iterator raises `AudioError` after the windows that could.
    """
    _keep_freed_memory()
    with ExitStack() as stack:
        decoders = _thread_pool(stack, cpu_count())
        if runtime.workers == cpu_count():
            workers = decoders  # more threads than cores would only interrupt each other
        else:
            workers = _thread_pool(stack, runtime.workers)
        yield from _Pipeline(runtime, recordings, names, decoders, workers).recordings()


def _keep_freed_memory() -> None:
    """Spare each window a thousand page faults, by making and dropping one large array.

    glibc returns free memory to the system once it has twice the largest block that was ever
    freed, and decoding would pass that with every file. Other allocators are not affected.
    """
    np.empty(_LARGE_BLOCK_BYTES, np.uint8)


def _thread_pool(stack: ExitStack, threads: int) -> Executor:
    pool = ThreadPoolExecutor(threads)
    stack.callback(pool.shutdown, cancel_futures=True)
    return pool


class _Pipeline:
    def __init__(
        self,
        runtime: Runtime,
        recordings: Iterable[Iterator[Window]],
        names: Sequence[str],
        decoders: Executor,
        workers: Executor,
    ) -> None:
        self._unopened = iter(recordings)
        self._decoders = decoders
        # Those that are opened, but that the reader has not reached.
        self._unread: deque[_Recording] = deque()
        # Each recording that is being decoded, earliest first, and its next turn.
        self._turns: dict[_Recording, Future[_Turn]] = {}
        self._order_of_turns: deque[_Recording] = deque()
        self._waiting_bytes = 0
        batches = _batches(runtime, self._decoded_windows())
        self._batch_outputs = _run_batches(runtime, batches, names, workers)

    def recordings(self) -> Iterator[Iterator[WindowOutput]]:
        for _ in range(cpu_count()):
            self._open_next()
        while self._unread:
            recording = self._unread.popleft()
            yield self._outputs_then_error(recording)
            for _ in self._outputs(recording):
                pass  # what the reader left

    def _outputs_then_error(self, recording: _Recording) -> Iterator[WindowOutput]:
        yield from self._outputs(recording)
        if recording.error is not None:
            raise recording.error

    def _outputs(self, recording: _Recording) -> Iterator[WindowOutput]:
        while recording.waiting or recording.in_progress or not recording.decoded:
            if recording.waiting:
                output = recording.waiting.popleft()
                self._waiting_bytes -= _bytes_of(output)
                yield output
                continue
            batch_output = next(self._batch_outputs, None)
            if batch_output is None:  # every recording has ended, this one on an empty turn
                return
            self._hand_out(batch_output)

    def _hand_out(self, batch_output: _BatchOutput) -> None:
        for recording, output in batch_output:
            recording.in_progress -= 1
            recording.waiting.append(output)
            self._waiting_bytes += _bytes_of(output)

    def _decoded_windows(self) -> Iterator[_Item]:
        while self._turns:
            recording = self._whose_turn()
            turn = self._turns[recording].result()
            recording.in_progress += len(turn.windows)
            may_have_more = len(turn.windows) == _WINDOWS_IN_A_TURN
            if may_have_more:
                self._start_turn(recording)
            else:
                recording.decoded = True
                recording.error = turn.error
                del self._turns[recording]
                self._open_next()
            for window in turn.windows:
                yield _Item(recording, window)

    def _whose_turn(self) -> _Recording:
        if self._waiting_bytes <= MAX_WAITING_BYTES:
            return self._order_of_turns.popleft()
        earliest = next(iter(self._turns))
        self._order_of_turns.remove(earliest)
        return earliest

    def _open_next(self) -> None:
        windows = next(self._unopened, None)
        if windows is not None:
            recording = _Recording(windows)
            self._unread.append(recording)
            self._start_turn(recording)

    def _start_turn(self, recording: _Recording) -> None:
        self._turns[recording] = self._decoders.submit(_decode_turn, recording.windows)
        self._order_of_turns.append(recording)


def _decode_turn(windows: Iterator[Window]) -> _Turn:
    decoded = []
    try:
        for window in itertools.islice(windows, _WINDOWS_IN_A_TURN):
            decoded.append(window)
    except AudioError as error:
        return _Turn(decoded, error)
    return _Turn(decoded)


def _bytes_of(output: WindowOutput) -> int:
    return _BYTES_AROUND_AN_OUTPUT + sum(value.nbytes for value in output.outputs.values())


def _batches(runtime: Runtime, items: Iterable[_Item]) -> Iterator[_Batch]:
    """Neighbours of one group go together."""

    def group_of(item: _Item) -> int:
        return runtime.batch_group(len(item.window.samples))

    for group, neighbours in itertools.groupby(items, group_of):
        while batch := list(itertools.islice(neighbours, runtime.batch_size(group))):
            yield batch


def _run_batches(
    runtime: Runtime, batches: Iterator[_Batch], names: Sequence[str], workers: Executor
) -> Iterator[_BatchOutput]:
    first_batches = list(itertools.islice(batches, runtime.workers))
    if len(first_batches) < runtime.workers:  # so these are all
        first_batches = _spread(first_batches, runtime.workers)
    if len(first_batches) < runtime.workers:  # too few to give each core one
        for batch in first_batches:
            yield _run_batch(runtime, names, batch, alone=True)
    else:
        run = partial(_run_batch, runtime, names, alone=False)
        every_batch = itertools.chain(first_batches, batches)
        yield from workers.map(run, every_batch, buffersize=runtime.workers + 1)


def _spread(batches: list[_Batch], workers: int) -> list[_Batch]:
    """The same windows in smaller batches, if there are enough to give each worker some."""
    size = sum(map(len, batches)) // workers
    if not size:
        return batches
    parts = [part for batch in batches for part in itertools.batched(batch, size, strict=False)]
    return list(map(list, parts))


def _run_batch(
    runtime: Runtime, names: Sequence[str], batch: _Batch, *, alone: bool
) -> _BatchOutput:
    clips = [item.window.samples for item in batch]
    outputs_by_clip = runtime.run(clips, names, alone=alone)
    results = []
    for (recording, window), outputs in zip(batch, outputs_by_clip, strict=True):
        end = window.start + len(window.samples)
        results.append((recording, WindowOutput(window.start, end, outputs)))
    return results
