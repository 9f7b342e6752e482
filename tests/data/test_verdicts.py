import logging
import shutil

import numpy as np
import pytest

import audiotk
from audiotk import AudiotkError, Event
from audiotk.data.splits import make_splits
from audiotk.data.verdicts.table import COLUMNS
from support import TINY_CNN, cli, tone, write_audio


@pytest.fixture(autouse=True)
def recordings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_audio(tmp_path / "long.wav", np.linspace(-0.5, 0.5, 100 * 8000), 8000)
    write_audio(tmp_path / "short.wav", tone(8))
    write_audio(tmp_path / "other.wav")


def verdict(file, decision, onset, offset, label="owl", *, detected=None):
    """`detected` is the span and class that were shown, where the listener changed them."""
    shown = detected or (onset, offset, label)
    return ",".join(map(str, [f"../{file}", onset, offset, label, decision, *shown, 0.9, "score"]))


def write_review(tmp_path, *rows):
    (tmp_path / "review").mkdir(exist_ok=True)
    (tmp_path / "review" / "verdicts.csv").write_text("\n".join([",".join(COLUMNS), *rows]))
    return tmp_path / "review"


def clips_of(path, **options):
    return audiotk.create("dataset", "manifest", path=path, **options).clips()


def spans(events):
    return [(round(event.onset, 3), round(event.offset, 3), event.label) for event in events]


@pytest.mark.parametrize(
    ("rows", "events", "checked"),
    [
        ([("accept", 1, 2)], [(1, 2, "owl")], [(1, 2, "owl")]),
        ([("accept", 1, 2), ("reject", 4, 5), ("skip", 6, 7)], [(1, 2, "owl")], [(1, 2, "owl"), (4, 5, "owl")]),
        ([("accept", 1, 2), ("accept", 1.5, 3)], [(1, 3, "owl")], [(1, 3, "owl")]),
        ([("accept", 1, 2), ("accept", 2, 3)], [(1, 2, "owl"), (2, 3, "owl")], [(1, 3, "owl")]),
        ([("accept", 1, 3), ("reject", 2, 4)], [(1, 2, "owl")], [(1, 4, "owl")]),
        ([("reject", 2, 4), ("accept", 1, 3)], [(1, 3, "owl")], [(1, 4, "owl")]),
        ([("accept", 1, 2), ("reject", 1, 2, "never heard")], [(1, 2, "owl")], [(1, 2, "owl")]),
    ],
)  # fmt: skip
def test_a_verdict_speaks_only_of_its_span_and_class(tmp_path, rows, events, checked):
    (clip,) = clips_of(write_review(tmp_path, *(verdict("short.wav", *row) for row in rows)))
    assert spans(clip.events) == events
    assert spans(clip.checked) == checked
    assert clip.labels == ("owl",)


def test_relabelling_and_trimming_say_what_is_absent(tmp_path):
    review = write_review(
        tmp_path,
        verdict("short.wav", "accept", 1.5, 2.5, detected=(1, 2, "owl")),
        verdict("short.wav", "relabel", 5, 6, "fox", detected=(5, 6, "owl")),
    )
    (clip,) = clips_of(review)
    assert spans(clip.events) == [(1.5, 2.5, "owl"), (5, 6, "fox")]
    assert spans(clip.checked) == [(1, 2.5, "owl"), (5, 6, "fox"), (5, 6, "owl")]


def test_a_long_recording_gives_excerpts_that_hold_each_verdict_once(tmp_path):
    given = [(0.5, 1), (30, 31), (35, 36), (38.5, 39), (60, 80), (99, 100)]
    rows = [verdict("long.wav", "accept", *span) for span in given]
    clips = clips_of(write_review(tmp_path, *rows, verdict("long.wav", "reject", 50, 51)))
    assert [len(clip.checked) for clip in clips] == [1, 2, 1, 1, 1, 1, 1, 1]
    assert [clip.labels for clip in clips].count(()) == 1
    assert len({clip.name for clip in clips}) == len(clips)
    heard = []
    for clip in clips:
        samples = clip.audio.load(8000)
        assert len(samples) == clip.seconds * 8000 == 80000
        for event in clip.events:  # the recording is a ramp, so its samples tell the time
            onset = (samples[round(event.onset * 8000)] + 0.5) * 100
            heard.append((onset, event.offset - event.onset))
    onsets, lengths = zip(*heard, strict=True)
    assert onsets == pytest.approx([0.5, 30, 35, 38.5, 60, 66.667, 73.333, 99], abs=0.01)
    assert sum(lengths) == pytest.approx(24)
    assert make_splits(clips, 0.5).validation == []  # one recording stays on one side


def test_timed_labels_of_the_same_recording_are_corrected(tmp_path):
    shutil.copy("short.wav", "copy.wav")
    table = (
        "filename,onset,offset,label\ncopy.wav,1,1.2,owl\ncopy.wav,1.5,1.8,owl\ncopy.wav,3,4,owl\n"
    )
    (tmp_path / "clips.csv").write_text(table)
    rows = [("accept", 1, 2), ("reject", 3, 4), ("accept", 6, 7)]
    review = write_review(tmp_path, *(verdict("short.wav", *row) for row in rows))
    (clip,) = clips_of(tmp_path / "clips.csv", reviewed=review)
    assert spans(clip.events) == [(1, 1.2, "owl"), (1.5, 1.8, "owl"), (6, 7, "owl")]
    assert clip.checked is None


def test_labels_without_times_stay_and_test_recordings_are_left_alone(tmp_path, caplog):
    table = "filename,labels,split\nshort.wav,fox,validation\nlong.wav,,test\nother.wav,fox,train\n"
    (tmp_path / "clips.csv").write_text(table)
    review = write_review(
        tmp_path,
        verdict("short.wav", "accept", 1, 2),
        verdict("short.wav", "reject", 4, 5, "fox"),
        verdict("long.wav", "accept", 1, 2),
    )
    whole, test, _, excerpt = clips_of(tmp_path / "clips.csv", reviewed=review)
    assert whole.labels == ("fox", "owl")
    assert test.labels == ()
    assert excerpt.split == "validation"
    assert spans(excerpt.checked) == [(1, 2, "owl"), (4, 5, "fox")]
    assert "verdicts on test recordings are left out" in caplog.text


def test_moved_recordings_are_found_where_the_user_says(tmp_path):
    review = write_review(tmp_path, verdict("short.wav", "accept", 1, 2))
    (tmp_path / "moved").mkdir()
    shutil.move("short.wav", "moved")
    with pytest.raises(AudiotkError, match="say where the `audio` is"):
        clips_of(review)
    (clip,) = clips_of(review / "verdicts.csv", audio=tmp_path / "moved")
    assert clip.events == (Event(1, 2, "owl"),)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("reject", 1, 2), "nothing to learn"),
        (("maybe", 1, 2), "line 2: a verdict is accept, reject, relabel or skip"),
        (("accept", 20, 21), "not the recording that was reviewed"),
    ],
)
def test_faulty_reviews_are_named(tmp_path, row, message):
    with pytest.raises(AudiotkError, match=message):
        clips_of(write_review(tmp_path, verdict("short.wav", *row)))


def test_headings_that_were_retyped_still_give_verdicts(tmp_path):
    review = write_review(tmp_path, verdict("short.wav", "accept", 1, 2))
    clean = clips_of(review)
    table = review / "verdicts.csv"
    header, rows = table.read_text().split("\n", 1)
    table.write_text(f"{header.replace('_', ' ').title()}\n{rows}")
    assert clips_of(review) == clean


def test_verdicts_are_never_taken_for_whole_labels(tmp_path):
    review = write_review(tmp_path, verdict("short.wav", "accept", 1, 2))
    with pytest.raises(AudiotkError, match="speak only of their own spans"):
        audiotk.score_events(review, review)


@pytest.mark.parametrize("given", ["review", "review/verdicts.csv"])
def test_what_was_accepted_is_counted_and_cut_as_corrected(tmp_path, given):
    write_review(
        tmp_path,
        verdict("short.wav", "accept", 1, 1.5, detected=(0.5, 2, "owl")),
        verdict("short.wav", "accept", 1.25, 2),  # the same call, in a later round
        verdict("short.wav", "relabel", 3, 3.5, "fox", detected=(3, 4, "owl")),
        verdict("short.wav", "skip", 5, 6),
        verdict("long.wav", "reject", 1, 2),
    )
    result = cli("summary", given, "--by", "file", "--format", "csv")
    assert result.exit_code == 0, result.output
    assert [line.split(",")[:3] for line in result.stdout.splitlines()[1:]] == [
        ["../long.wav", "fox", "0"],
        ["../long.wav", "owl", "0"],
        ["../short.wav", "fox", "1"],
        ["../short.wav", "owl", "1"],
    ]
    clips = audiotk.write_clips(given, "clips", context=0).clips
    cut = sorted((clip.start, clip.end, clip.path.parent.name) for clip in clips)
    assert cut == [(1, 2, "owl"), (3, 3.5, "fox")]
    assert audiotk.write_clips(given, "best", min_score=0.95).clips == []


def test_accepted_events_are_counted_by_the_clock_of_moved_recordings(tmp_path):
    name = "20240101_055958.wav"
    write_audio(tmp_path / "moved" / name, tone(8))
    write_review(tmp_path, verdict(name, "accept", 3, 4), verdict(name, "reject", 0, 1))
    rows = audiotk.summarise("review", by="hour", audio="moved").rows
    assert [(row.period.hour, row.count) for row in rows] == [(5, 0), (6, 1)]


def test_a_rejection_changes_the_cell_and_is_counted_before_training(tmp_path, caplog):
    caplog.set_level(logging.INFO, "audiotk")
    keys = []
    for rejected in ((4, 5), (4, 5), (4, 6)):
        rows = [verdict("short.wav", "accept", 1, 2), verdict("short.wav", "reject", *rejected)]
        review = write_review(tmp_path, *rows)
        run = audiotk.train(review, {"model.encoder": TINY_CNN}, out="model", dry_run=True)
        keys.append(run.cells[0].key)
    assert keys[0] == keys[1] != keys[2]
    assert ["owl", "1", "1"] in [line.split() for line in caplog.text.splitlines()]
    assert "fewer than 10 rejections" in caplog.text


def test_a_review_folder_alone_trains_a_detector(tmp_path, no_export):
    """Each recording has a second beep that nobody has checked, which must not count as absent."""
    rows = []
    for number in range(10):
        samples = np.random.default_rng(number).normal(0, 0.02, 4 * 16000)
        samples[8000:16000] += tone(0.5)
        samples[40000:48000] += tone(0.5)
        write_audio(tmp_path / f"{number}.wav", samples)
        rows.append(verdict(f"{number}.wav", "accept", 0.5, 1, "beep"))
        rows.append(verdict(f"{number}.wav", "reject", 1.2, 2.2, "beep"))
    quick = [f"model.encoder={TINY_CNN}", "train.epochs=120", "train.lr=0.01"]
    quick.append("train.review=false")
    result = cli("train", write_review(tmp_path, *rows), *quick, "--out", "model")
    assert result.exit_code == 0, result.output
    events = audiotk.load("model").detect("0.wav")
    middles = [(event.onset + event.offset) / 2 for event in events]
    assert middles == pytest.approx([0.75, 2.75], abs=0.25)
