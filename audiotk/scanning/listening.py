"""Events from a pipe, written as they end."""

import signal
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from types import FrameType

from audiotk.audio.pipes import arriving_bytes, wav_blocks
from audiotk.audio.read import AudioStream, Live
from audiotk.errors import AudioError
from audiotk.inference.jobs import Detecting
from audiotk.inference.recording import run_live
from audiotk.inference.results import FileResult
from audiotk.inference.runtime import Runtime


def listen(runtime: Runtime, job: Detecting, files: list[str]) -> Generator[FileResult]:
    """Partial results as events end, and then a last one. Ctrl-C ends the sound, not the program.

    Args:
        runtime: The model.
        job: What to detect.
        files: The one pipe.
    """
    (pipe,) = files
    stopper = _Stopper()
    blocks = wav_blocks(stopper.until_stopped(arriving_bytes(pipe)), pipe)
    stream = AudioStream(Live(pipe, blocks), runtime.info.sample_rate)
    recording = run_live(runtime, stream, job.outputs, job.windowing)
    with stopper.handling_signals(), closing(job.as_they_end(recording)) as batches:
        try:
            for events in batches:
                if events:
                    yield FileResult(pipe, events, is_partial=True)
        except AudioError as error:
            yield FileResult(pipe, error=str(error))
        else:
            yield FileResult(pipe, [], stream.seconds)


class _Stopped(BaseException):
    """Breaks off a wait for the pipe."""


class _Stopper:
    """Makes Ctrl-C and SIGTERM look like the end of a pipe. A second one has its usual effect."""

    def __init__(self) -> None:
        self._is_stopped = False
        self._is_waiting = False

    @contextmanager
    def handling_signals(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():  # only that gets signals
            yield
            return
        usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

        def restore() -> None:
            for number, handler in usual.items():
                signal.signal(number, handler)

        def stop(_number: int, _frame: FrameType | None) -> None:
            restore()
            self._is_stopped = True
            if self._is_waiting:  # anywhere else, an exception would lose the open events
                raise _Stopped

        for number in usual:
            signal.signal(number, stop)
        try:
            yield
        finally:
            restore()

    def until_stopped(self, parts: Iterator[bytes]) -> Iterator[bytes]:
        while part := self._next(parts):
            yield part

    def _next(self, parts: Iterator[bytes]) -> bytes:
        try:
            self._is_waiting = True
            part = b"" if self._is_stopped else next(parts, b"")
            self._is_waiting = False
        except _Stopped:
            return b""
        return part
