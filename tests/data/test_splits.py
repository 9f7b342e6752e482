import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

import audiotk
from audiotk import workers
from audiotk.data import copies
from audiotk.data.excerpts import clip_lengths
from audiotk.data.manifest import read_clips
from audiotk.data.overview import audit
from audiotk.data.splits import Splits, make_splits
from audiotk.memory import Memory
from support import write_audio


@pytest.fixture
def clips():
    return [
        replace(clip, split=None)
        for clip in audiotk.create("dataset", "synthetic", clips=100).clips()
    ]


def test_each_class_gives_its_share(clips):
    splits = make_splits(clips, 0.2)
    assert set(Counter(clip.labels for clip in splits.validation).values()) == {4}
    assert len(splits.train) == 80 and audit(splits) == []


def test_a_group_stays_on_one_side(clips):
    splits = make_splits([replace(clip, group=str(i % 17)) for i, clip in enumerate(clips)], 0.2)
    assert 10 <= len(splits.validation) <= 35
    assert not {clip.group for clip in splits.train} & {clip.group for clip in splits.validation}


def test_copies_of_one_recording_stay_on_one_side(clips):
    splits = make_splits(
        clips + [replace(clip, name=f"copy of {clip.name}") for clip in clips], 0.2
    )
    assert splits.validation and not {c.audio for c in splits.train} & {
        c.audio for c in splits.validation
    }


def test_the_test_fold_is_in_neither_training_nor_validation(clips):
    splits = make_splits(
        [replace(clip, fold=str(i // 20)) for i, clip in enumerate(clips)], 0.2, "3"
    )
    assert {clip.fold for clip in splits.test} == {"3"} and len(splits.test) == 20
    assert splits.validation and "3" not in {clip.fold for clip in splits.train + splits.validation}


def test_the_audit_names_thin_classes_absent_classes_and_leaks(clips):
    few, absent, leak = audit(Splits(clips[:22], [], clips[:4]))
    assert "hiss (4)" in few and "beep" not in few
    assert "test split" in absent and "siren" in absent
    assert "synthetic-0000 (train), synthetic-0000 (test)" in leak


def test_class_folders_with_and_without_splits(tmp_path):
    write_audio(tmp_path / "train" / "dog" / "a.wav")
    write_audio(tmp_path / "test" / "cat" / "deep" / "b.flac")
    assert [(clip.labels, clip.split) for clip in read_clips(tmp_path)] == [
        (("cat",), "test"),
        (("dog",), "train"),
    ]
    assert [(clip.labels, clip.split) for clip in read_clips(tmp_path / "train")] == [
        (("dog",), None)
    ]
    shutil.copy(tmp_path / "train" / "dog" / "a.wav", tmp_path / "train")
    with pytest.raises(audiotk.AudiotkError, match=r"no class folder.*\n  a\.wav"):
        read_clips(tmp_path / "train")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("x.wav,dog\ny.wav,dog", r"line 3: x.wav is not in.*\n.*line 4: y.wav is not in"),
        ("a.wav,Dog", "letter case"),
    ],
)
def test_manifest_problems_are_listed(tmp_path, rows, message):
    write_audio(tmp_path / "a.wav")
    (tmp_path / "m.csv").write_text(f"filename,label\na.wav,dog\n{rows}\n")
    with pytest.raises(audiotk.AudiotkError, match=message):
        read_clips(tmp_path / "m.csv")


def test_copies_in_other_formats_stay_on_one_side(tmp_path):
    scenes = audiotk.create("dataset", "synthetic", clips=20, seconds=2).clips()
    for index, scene in enumerate(scenes):
        write_audio(tmp_path / "x" / f"{index}.wav", scene.audio.load(16000))
        write_audio(tmp_path / "x" / f"{index}.flac", scene.audio.load(16000) / 2)
        write_audio(tmp_path / "x" / f"{index}.mp3", scene.audio.load(44100), 44100)
    splits = make_splits(read_clips(tmp_path), 0.25)
    sounds = [{Path(clip.name).stem for clip in side} for side in (splits.train, splits.validation)]
    assert [len(side) for side in sounds] == [15, 5] and not sounds[0] & sounds[1]


@pytest.fixture
def pairs(tmp_path):
    """Six sounds of 2 s, each as a WAV and as a quieter FLAC file; and a file that is no audio."""
    for index, scene in enumerate(
        audiotk.create("dataset", "synthetic", clips=6, seconds=2).clips()
    ):
        write_audio(tmp_path / "x" / f"{index}.wav", scene.audio.load(16000))
        write_audio(tmp_path / "x" / f"{index}.flac", scene.audio.load(16000) / 2)
    (tmp_path / "x" / "broken.wav").write_text("not audio")
    return read_clips(tmp_path)


def test_many_files_are_measured_and_compared_on_processes(pairs, monkeypatch):
    monkeypatch.setattr(workers, "cpu_count", lambda: 2)
    monkeypatch.setattr(workers, "_FILES_FOR_A_PROCESS", 2)
    monkeypatch.setattr(workers, "on_threads", None)
    monkeypatch.setattr(copies, "_recent", Memory())
    assert clip_lengths(pairs) == [2] * 12 + [None]
    found = copies.find_copies([clip.audio.path for clip in pairs])
    assert sorted((one.stem, other.stem) for one, other in found) == [(i, i) for i in "012345"]


def test_each_file_is_read_for_copies_once_in_all_the_folds(pairs, monkeypatch):
    read = []
    opening = copies._opening
    monkeypatch.setattr(copies, "_opening", lambda path: read.append(path) or opening(path))
    monkeypatch.setattr(copies, "_recent", Memory())
    folded = [replace(clip, fold=str(index % 3)) for index, clip in enumerate(pairs)]
    for fold in "012":
        audit(make_splits(folded, 0.25, fold))
    assert sorted(read) == sorted(clip.audio.path for clip in pairs)
