"""The frame step, the window and the band that `audiotk train` chooses."""

import logging

import numpy as np
import pytest
import torch

import audiotk
from audiotk import AudioFile, Clip, Event
from audiotk.data import survey
from support import TINY_CNN, tone, write_audio


def timed(seconds):
    return [Clip("a", None, ("a",), (Event(0, seconds, "a"),))]


@pytest.mark.parametrize(
    ("seconds", "step", "window"),
    [(0.003, 0.000625, 4), (0.09, 0.01, 9), (0.33, 0.04, 10), (9, 0.08, 10)],
)
def test_short_events_get_short_frames_and_windows(seconds, step, window):
    assert survey.frame_step_for(timed(seconds)) == step
    assert survey.window_for(timed(seconds)) == window


def test_a_verdicts_span_is_not_taken_for_the_length_of_a_sound():
    span = (Event(0, 2, "a"),)
    clips = [Clip("a", None, ("a",), span, checked=span)]
    assert survey.frame_step_for(clips) == 0.04 and survey.window_for(clips) is None


def recordings(folder, rate, hertz, count=6):
    clips = []
    for number in range(count):
        samples = np.random.default_rng(number).normal(0, 0.002, rate)
        samples[rate // 2 :][: rate // 20] += tone(0.05, rate, hertz)
        path = write_audio(folder / f"{number}.wav", samples, rate)
        clips.append(Clip(path.name, AudioFile(path), ("call",), (Event(0.5, 0.55, "call"),)))
    return clips


@pytest.mark.parametrize(
    ("rate", "hertz", "top"), [(8000, 1000, 4000), (44100, 3000, 15000), (192000, 3000, 15000)]
)
def test_audible_classes_get_all_the_audible_sound_that_there_is(tmp_path, rate, hertz, top):
    assert survey.band_for(recordings(tmp_path, rate, hertz)) == (0, top)


@pytest.mark.parametrize("has_times", [True, False])
@pytest.mark.parametrize(("rate", "hertz"), [(48000, 19000), (250000, 45000), (384000, 110000)])
def test_ultrasound_is_heard(tmp_path, rate, hertz, has_times):
    clips = recordings(tmp_path, rate, hertz)
    if not has_times:
        clips = [Clip(clip.name, clip.audio, clip.labels) for clip in clips]
    low, high = survey.band_for(clips)
    assert 0 < low < hertz < high <= rate / 2


@pytest.mark.usefixtures("no_export")
def test_train_says_what_it_chose_and_then_finds_ultrasound(tmp_path, caplog):
    caplog.set_level(logging.INFO, "audiotk")
    rows = [f"{clip.name},0.5,0.55,call\n" for clip in recordings(tmp_path, 192000, 50000, 12)]
    (tmp_path / "clips.csv").write_text("filename,onset,offset,label\n" + "".join(rows))
    quick = {"model.encoder": TINY_CNN, "train.epochs": 60, "train.batch_size": 4, "train.lr": 0.01}
    run = audiotk.train(tmp_path / "clips.csv", quick, out=tmp_path / "run")
    assert "to 61000 Hz (model.frame_step, model.window, model.band)" in caplog.text
    (event,) = audiotk.load(run).detect(tmp_path / "0.wav")
    assert event[:2] == pytest.approx((0.5, 0.55), abs=0.02)


@pytest.mark.usefixtures("no_export")
def test_each_is_also_a_plain_setting(tmp_path):
    rows = [f"{clip.name},0.5,0.55,call\n" for clip in recordings(tmp_path, 16000, 1000)]
    (tmp_path / "clips.csv").write_text("filename,onset,offset,label\n" + "".join(rows))
    settings = {"model.frame_step": 0.02, "model.window": 3, "model.band": [300, 5000]}
    quick = {"model.encoder": TINY_CNN, "train.epochs": 1}
    info = audiotk.load(
        audiotk.train(tmp_path / "clips.csv", quick | settings, out=tmp_path / "run")
    ).info
    assert (info.frame_step, info.clip_seconds) == (0.02, 3)
    assert info.components["encoder"]["band"] == [300, 5000]


@pytest.mark.parametrize(
    "encoder", [TINY_CNN, {"name": "mn04", "pretrained": False, "levelled": True}]
)
def test_neither_the_gain_nor_a_thump_moves_the_spectrum_much(encoder):
    encoder = audiotk.registry.build("encoder", encoder).eval()
    rate = encoder.sample_rate
    quiet = np.random.default_rng(0).normal(0, 1e-3, 5 * rate).astype(np.float32)
    quiet[rate : 2 * rate] += 0.02 * tone(1, rate, 900)
    thumped = quiet.copy()
    thumped[4 * rate :][: rate // 10] += 2 * tone(0.1, rate, 90)

    def decibels(samples):
        spectrum, lengths = encoder.spectrum(
            torch.from_numpy(samples)[None], torch.tensor([5 * rate])
        )
        return encoder.decibels(encoder.standardise(spectrum, lengths))[0, :300]

    assert (decibels(quiet / 300) - decibels(quiet)).abs().max() < 0.01
    assert (decibels(thumped) - decibels(quiet)).abs().max() < 5  # of the 37 by which it is louder
