"""The manual's NumPy gives the events of each built-in detector."""

import re

import numpy as np
import pytest

import audiotk
from support import ROOT, TINY_CNN, cli, write_audio

BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "detectors.md").read_text(), re.S)
DATA = {"name": "synthetic", "clips": 60, "seconds": 2, "timed": True}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    recipe = {
        "data": DATA,
        "model": {"encoder": TINY_CNN, "head": "twin", "detector": "edges"},
        "train": {"epochs": 40, "lr": 0.01, "batch_size": 8, "select": "last"},
    }
    return audiotk.run(recipe, out=tmp_path_factory.mktemp("twin"))


def write_table(folder, timed):
    rows = ["filename,onset,offset,label" if timed else "filename,label"]
    for clip in audiotk.create("dataset", "synthetic", clips=20, timed=True, seed=2).clips():
        path = write_audio(folder / f"{clip.name}.wav", clip.audio.load(16000))
        for onset, offset, label, _ in clip.events:
            rows.append(f"{path},{onset},{offset},{label}" if timed else f"{path},{label}")
    (folder / "clips.csv").write_text("\n".join(rows))
    return folder / "clips.csv"


@pytest.mark.parametrize(
    ("detector", "timed"),
    [
        ("edges", True),
        ({"name": "edges", "sustain": 0.4, "decibels": 6, "smoothing": 0.1}, False),
        ({"name": "hysteresis", "sustain": 0.3, "smoothing": 0.3}, True),
        ("boxes", True),
    ],
)
def test_the_same_events(run, detector, timed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    audiotk.calibrate(run.folder, write_table(tmp_path, timed), out="model", detector=detector)
    namespace = {}
    for block in BLOCKS:
        exec(block, namespace)
    model = audiotk.load("model")
    clips = audiotk.create("dataset", "synthetic", clips=20, seconds=2, sounds=2, seed=4).clips()
    count = 0
    for clip in clips:
        samples = np.float32(clip.audio.load(16000)[:-128])
        events = namespace["detect"](samples)
        assert events == sorted(event[:3] for event in model.detect(samples, 16000))
        count += len(events)
    assert count >= len(clips)

    joined = np.concatenate([clip.audio.load(16000) for clip in clips])
    for length in (32_500, 33_000, 56_000, 100_001, len(joined)):
        path = write_audio(tmp_path / "long.wav", joined[:length], subtype="PCM_16")
        events = namespace["detect"](namespace["read"](str(path)))
        assert events == sorted(event[:3] for event in model.detect(path)), length
    with pytest.raises(ValueError, match="16000 Hz"):
        namespace["read"](str(write_audio(tmp_path / "fast.wav", joined, 48_000)))


def test_only_a_detector_that_was_not_fitted_is_warned_of(run, tmp_path):
    table = write_table(tmp_path, timed=True)
    fitting = cli("calibrate", run.folder, table, "--detector", "boxes", "--out", tmp_path / "m")
    assert re.search(r"event F1 is [01]\.\d+ and segment F1 [01]\.\d+", fitting.stderr)
    header, _, first_row, *_ = fitting.stdout.splitlines()
    printed = dict(zip(header.split(), first_row.split(), strict=True))
    stored = audiotk.load(tmp_path / "m").info.detector
    assert float(printed["threshold"]) == pytest.approx(stored.thresholds[0], abs=1e-4)
    assert int(printed["half_filter_frames"]) == stored.state["half_filter_frames"][0]
    detect = ["detect", next(tmp_path.glob("*.wav")), "--model", tmp_path / "m", "--detector"]
    assert "starting settings" in cli(*detect, "edges").stderr
    assert "starting settings" not in cli(*detect, "boxes").stderr
