import numpy as np
import pytest

from support import write_audio


def test_a_click_after_ten_minutes_is_timed_within_a_frame(energy, tmp_path):
    samples = np.zeros(620 * 44100, np.int16)
    samples[round(606.7 * 44100) :][:20] = 30000
    (event,) = energy.detect(write_audio(tmp_path / "long.flac", samples, 44100))
    assert event.onset == pytest.approx(606.7, abs=0.1001) and event.offset - event.onset <= 0.2001


@pytest.mark.parametrize("seconds", [0.001, 10, 10.002, 18, 18.002, 20, 20.002])
def test_lengths_around_whole_windows(energy, seconds):
    samples = np.zeros(round(seconds * 8000), np.float32)
    samples[-1] = 1
    assert energy.tag(samples, 8000)["=loud"] > 0.99
    assert [event.offset for event in energy.detect(samples, 8000)] == [seconds]
    assert len(energy.frame_scores(samples, 8000)) == -(-len(samples) // 800)


def test_an_event_across_many_windows_has_no_seam(energy):
    samples = np.zeros(60 * 8000, np.float32)
    samples[3 * 8000 : 47 * 8000] = 0.5
    assert [event[:2] for event in energy.detect(samples, 8000)] == [(3, 47)]
    assert energy.detect(samples, 8000, threshold=0.999) == []


def test_a_scan_keeps_each_result_with_its_file(energy, tmp_path):
    lengths = [1, 1, 25, 1, 0.5, 1, 1, 40, 1]
    for index, seconds in enumerate(lengths):
        write_audio(tmp_path / f"{index}.wav", np.full(round(seconds * 8000), index / 16), 8000)
    results = list(energy.scan(tmp_path, "embed"))
    assert [(result.value.item(), result.duration) for result in results] == [
        (i / 16, s) for i, s in enumerate(lengths)
    ]
