import shutil
from collections import Counter

import numpy as np
import pyloudnorm
import pytest

import audiotk
from audiotk import registry
from audiotk.data.clips import event_density
from audiotk.data.labels.reading import read_annotations
from audiotk.data.soundscapes.signals import shift_pitch
from audiotk.data.tables import read_table
from audiotk.recipes.reading import read_recipe
from audiotk.recipes.sweeps import expand
from audiotk_builtin.datasets import desed
from support import SHARED, cli, needs_shared, serving, tone, write_audio

RATE = 16000
REAL = {"events": SHARED / "data/esc50/clips.csv", "backgrounds": SHARED / "data/backgrounds"}


def scenes(**options):
    return audiotk.create("dataset", "soundscapes", **{"train": 20, "pitch": 0, **options}).clips()


def event_stem(clip):
    return clip.audio.load(RATE) - clip.audio.background_stem()


@pytest.mark.parametrize("sources", [{}, pytest.param(REAL, marks=needs_shared)])
def test_an_independent_meter_finds_the_requested_snr(sources):
    meter = pyloudnorm.Meter(RATE)
    for clip in scenes(train=50, pitch=3, snr=(6, 20), **sources):
        (placed,) = clip.audio.placements
        sound = event_stem(clip)[placed.onset :][: placed.length]
        sound = np.tile(sound, -(-RATE // 2 // len(sound)))
        background = meter.integrated_loudness(clip.audio.background_stem())
        event = meter.integrated_loudness(
            sound[: len(sound) // 1600 * 1600]
        )  # the standard drops a partial block
        assert background == pytest.approx(-50, abs=0.3) and event - background == pytest.approx(
            placed.snr, abs=0.5
        )


@pytest.mark.parametrize("options", [{}, {"pitch": 3}, {"truncate": 0.2}, {"density": 0.5}])
def test_labels_are_exact_to_the_sample(tmp_path, options):
    write_audio(tmp_path / "x" / "a.wav", 0.5 + tone(1.2345) / 2)  # never zero
    for clip in scenes(train=8, events=tmp_path, snr=(20, 20), **options):
        heard = np.flatnonzero(event_stem(clip))
        assert (heard[0], heard[-1] + 1) == pytest.approx(
            [time * RATE for time in clip.events[0][:2]], abs=1e-6
        )


def test_a_pitch_shift_keeps_the_length():
    shifted = shift_pitch(tone(1), RATE, 3)
    assert len(shifted) == RATE and np.abs(np.fft.rfft(shifted)).argmax() == pytest.approx(
        440 * 2**0.25, abs=2
    )


def test_splits_are_balanced_and_share_no_recording():
    clips = scenes(train=100, validation=50, test=50)
    assert set(Counter(clip.labels for clip in clips).values()) == {40}
    splits = {}
    for clip in clips:
        for source in (clip.audio.background, clip.audio.placements[0].source):
            assert splits.setdefault(source.name, clip.split) == clip.split
    assert {c.audio.fingerprint() for c in scenes(seed=1)}.isdisjoint(
        c.audio.fingerprint() for c in scenes()
    )


@pytest.mark.parametrize("span", [(0, 0.5), (0.5, 1), (1, 3), (3, 5), (5, 10)])
def test_twaa_intervals(span):
    assert all(span[0] <= clip.event_seconds <= span[1] for clip in scenes(event_range=span))


@pytest.mark.parametrize("seconds", [0.2, 1, 5])
def test_a_shorter_clip_holds_the_event_or_is_covered_by_it(seconds):
    for cut, whole in zip(scenes(clip_seconds=seconds), scenes(), strict=True):
        assert event_density(cut) == pytest.approx(min(whole.event_seconds / seconds, 1))
        assert np.array_equal(
            cut.audio.load(RATE),
            whole.audio.load(RATE)[cut.audio.cut_start :][: round(seconds * RATE)],
        )


def test_fixed_density_and_several_events():
    assert [event_density(clip) for clip in scenes(density=0.1, truncate=3)] == pytest.approx(
        [0.1] * 20
    )
    assert {len(clip.events) for clip in scenes(polyphony=(0, 3))} == {0, 1, 2, 3}
    kinds = Counter((c.labels is None, c.events is None) for c in scenes(weak=0.25, unlabelled=0.5))
    assert kinds == {(False, False): 5, (False, True): 5, (True, True): 10}


def test_truncating_never_picks_a_pause(tmp_path):
    write_audio(
        tmp_path / "dog" / "a.wav", np.concatenate([tone(0.2), np.zeros(3 * RATE), tone(0.2)])
    )
    assert all(
        np.abs(event_stem(clip)).max() > 1e-3 for clip in scenes(events=tmp_path, truncate=0.2)
    )


def test_impossible_requests_name_their_cause(tmp_path):
    write_audio(tmp_path / "events" / "dog" / "a.wav", tone(1))
    write_audio(tmp_path / "quiet" / "hush.wav", np.zeros(RATE))
    for options, message in [
        (
            {"events": tmp_path / "events", "event_range": (3, 5)},
            r"No event .* lasts 3.0 s: the longest is 1.00 s",
        ),
        ({"backgrounds": tmp_path / "quiet"}, r"hush\.wav is silent"),
        (
            {"backgrounds": tmp_path / "quiet", "test": 5},
            "No background recording is left for the test split",
        ),
        ({"classes": ["beeb"]}, "Did you mean 'beep'"),
        ({"clip_seconds": 11}, "longer than the mixture"),
    ]:
        with pytest.raises(audiotk.AudiotkError, match=message):
            scenes(**options)[0].audio.load(RATE)


def test_backgrounds_come_from_several_folders_that_a_recipe_names(tmp_path):
    for folder in ("a", "b"):
        write_audio(tmp_path / folder / "noise.wav")
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text("data: {name: soundscapes, train: 20, pitch: 0, backgrounds: [a, b, a]}")
    ((point,),) = [sweep.points for sweep in expand("recipe", read_recipe(recipe), {})]
    clips = registry.build("dataset", point.recipe.data).clips()
    assert {clip.audio.background.name for clip in clips} == {
        str(tmp_path / folder / "noise.wav") for folder in "ab"
    }


def test_synth_writes_what_the_dataset_renders(tmp_path):
    assert (
        cli(
            "synth", tmp_path / "out", "train=6", "test=2", "polyphony=[0, 2]", "seconds=2"
        ).exit_code
        == 0
    )
    clips = scenes(train=6, test=2, polyphony=(0, 2), seconds=2, pitch=3)
    weak = audiotk.create("dataset", "manifest", path=tmp_path / "out" / "clips.csv").clips()
    assert [(c.labels, c.split) for c in weak] == [(c.labels, c.split) for c in clips]
    assert [
        tuple(note.events) for note in read_annotations(tmp_path / "out/events.tsv").values()
    ] == [c.events for c in clips]
    assert np.abs(weak[0].audio.load(RATE) - clips[0].audio.load(RATE)).max() < 1e-6
    assert all(
        0 < row.number("density") <= 1 for row in read_table(tmp_path / "out" / "density.csv").rows
    )
    assert "not empty" in cli("synth", tmp_path / "out").stderr


def test_the_desed_soundbank_downloads_and_keeps_its_splits_and_placement_rules(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("AUDIOTK_CACHE", str(tmp_path / "cache"))
    bank, sins = tmp_path / "4307908" / "files", tmp_path / "1247102" / "files"
    for name in (
        "train/Dog_nOn/1",
        "train/Dog/2",
        "train/Cat_nOff/3",
        "train/Cat/4",
        "eval/Dog/5",
        "eval/Cat/6",
    ):
        split, rest = name.split("/", 1)
        write_audio(
            tmp_path / "bank" / "audio" / split / "soundbank" / "foreground" / f"{rest}.wav"
        )
    write_audio(tmp_path / "bank/audio/eval/soundbank/background/youtube/y.wav")
    for name in "abc":
        write_audio(tmp_path / "audio.1" / "DCASE2018-task5-dev" / "audio" / f"{name}.wav")
    (tmp_path / "meta").mkdir()
    (tmp_path / "meta" / "meta.txt").write_text(
        "audio/a.wav\tother\ts\naudio/b.wav\tother\ts\naudio/c.wav\tcooking\ts\n"
    )
    shutil.make_archive(bank / "DESED_synth_soundbank", "gztar", tmp_path / "bank")
    for part in ("meta", "audio.1"):
        shutil.make_archive(sins / f"DCASE2018-task5-dev.{part}", "zip", tmp_path / part)
    (bank / "soundbank_validation.tsv").write_text(
        "filepath\nx/Dog/2.wav\nx/Cat/4.wav\nx/sins/b.wav\n"
    )
    with serving(tmp_path) as server:
        monkeypatch.setattr(desed, "ZENODO", server.url)
        monkeypatch.setattr(desed, "SINS_ARCHIVES", 1)
        clips = scenes(soundbank="desed", train=6, validation=2, test=2)
    used = {
        (c.split, c.audio.placements[0].source.name[-5], c.audio.background.name[-5]) for c in clips
    }
    assert used == {
        ("train", "1", "a"),
        ("train", "3", "a"),
        ("validation", "2", "b"),
        ("validation", "4", "b"),
        ("test", "5", "y"),
        ("test", "6", "y"),
    }
    for (event,) in (clip.events for clip in clips[:6]):
        assert event.onset == 0 if event.label == "Dog" else event.offset == 10
