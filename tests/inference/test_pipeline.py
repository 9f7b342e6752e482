"""The order, the overlap and the memory of the pipeline, with a stand-in for the model."""

import threading

import numpy as np
import pytest

from audiotk.audio.windows import Window
from audiotk.errors import AudioError
from audiotk.inference import pipeline
from audiotk.inference.info import ModelInfo
from audiotk.inference.pipeline import run_windows
from audiotk.inference.runtime import Runtime


class Echo(Runtime):
    """Gives each window's samples back as frames."""

    device = "cpu"
    outputs = ("frame_echo", "frame_lengths")
    info = ModelInfo("tagging", sample_rate=1000, frame_hop=1, clip_seconds=4, components={})

    def __init__(self, workers):
        self.workers = workers

    def compute(self, waveform, lengths, names, alone):
        return {"frame_echo": np.pad(waveform, [(0, 0), (0, 3)]), "frame_lengths": lengths}

    def fingerprint(self):
        return "echo"


def windows(value, count, before_each=lambda: None, error=None):
    for index in range(count):
        before_each()
        yield Window(4000 * index, np.full(4000 - value % 2, value, np.float32))
    if error:
        raise AudioError(error)


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(pipeline, "cpu_count", lambda: 3)


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("waiting_bytes", [0, 1 << 30])
def test_each_recording_gets_its_own_windows_and_error_in_order(
    workers, waiting_bytes, monkeypatch
):
    monkeypatch.setattr(pipeline, "MAX_WAITING_BYTES", waiting_bytes)
    counts = [9, 0, 1, 2, 30, 3, 0, 1, 4, 0]
    errors = {1: "unreadable", 3: "cut", 5: "cut", 9: "unreadable"}
    recordings = [windows(i, count, error=errors.get(i)) for i, count in enumerate(counts)]
    found_counts = []
    found_errors = {}
    for number, outputs in enumerate(run_windows(Echo(workers), recordings, ["frame_echo"])):
        found_counts.append(0)
        try:
            for start, end, values in outputs:
                assert start == 4000 * found_counts[-1]
                assert values["frame_echo"].tolist() == [number] * (end - start)
                found_counts[-1] += 1
        except AudioError as error:
            found_errors[number] = str(error)
    assert (found_counts, found_errors) == (counts, errors)


def test_a_recording_that_is_left_unread_does_not_disturb_the_next():
    recordings = [windows(value, 20) for value in range(5)]
    firsts = [next(outputs) for outputs in run_windows(Echo(3), recordings, ["frame_echo"])]
    assert [(first.start, first.outputs["frame_echo"][0]) for first in firsts] == [
        (0, value) for value in range(5)
    ]


def test_long_recordings_are_decoded_side_by_side_to_their_ends():
    together = threading.Barrier(3, timeout=30)  # breaks unless all three are decoding at once
    recordings = [windows(value, 25, together.wait) for value in range(3)]
    found = [len(list(outputs)) for outputs in run_windows(Echo(1), recordings, ["frame_echo"])]
    assert found == [25, 25, 25]


def test_later_recordings_run_ahead_only_as_far_as_memory_allows(monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_WAITING_BYTES", 100_000)  # five windows
    ahead = []
    recordings = [windows(0, 300), windows(1, 300, lambda: ahead.append(None))]
    results = run_windows(Echo(3), recordings, ["frame_echo"])
    assert len(list(next(results))) == 300
    assert 5 <= len(ahead) < 40
    assert len(list(next(results))) == 300


def test_a_few_short_clips_are_shared_among_the_workers(monkeypatch):
    runtime = Echo(3)
    batches = []

    def compute(waveform, lengths, names, alone):
        batches.append((len(lengths), alone))
        return {"frame_echo": waveform, "frame_lengths": lengths}

    monkeypatch.setattr(runtime, "compute", compute)
    recordings = [iter([Window(0, np.full(100, value, np.float32))]) for value in range(6)]
    found = [next(outputs) for outputs in run_windows(runtime, recordings, ["frame_echo"])]
    assert [window.outputs["frame_echo"][0] for window in found] == list(range(6))
    assert batches == [(2, False)] * 3
