import csv
import json
import tracemalloc
from contextlib import closing

import numpy as np
import pytest

import audiotk
from audiotk.scanning.journal import Journal
from support import cli, write_audio


@pytest.fixture
def folder(tmp_path):
    """Six files of a length that no resampling keeps exact; all but the third are loud from 1 s to 1.5 s."""
    for index in range(6):
        samples = np.zeros(88_203, np.float32)
        samples[44_150:66_100] = 0.5 * (index != 2)
        write_audio(tmp_path / "audio" / f"{index}.wav", samples, 44100)
    return tmp_path / "audio"


def test_raven_times_add_up_across_files(energy, folder, tmp_path):
    audiotk.write_scan(energy, folder, "detect", out=tmp_path / "t.txt", format="raven")
    rows = list(csv.DictReader((tmp_path / "t.txt").read_text().splitlines(), delimiter="\t"))
    starts = [1 + index * 88_203 / 44100 for index in (0, 1, 3, 4, 5)]
    assert [float(row["Begin Time (s)"]) for row in rows] == pytest.approx(starts, abs=1e-6)
    assert [(row["Selection"], row["File Offset (s)"], row["Annotation"]) for row in rows[:2]] == [
        ("1", "1.0", "'=loud"),
        ("2", "1.0", "'=loud"),
    ]


def test_audacity_labels_are_a_file_each_and_corrections_are_never_lost(energy, folder, tmp_path):
    def scan():
        audiotk.write_scan(energy, folder, "detect", out=tmp_path / "labels", format="audacity")

    scan()
    (tmp_path / "labels" / "audio" / "0.txt").write_text("corrected")
    scan()
    assert [(tmp_path / "labels" / "audio" / f"{i}.txt").read_text() for i in (0, 2)] == [
        "1.000000\t1.500000\t=loud\n",
        "",
    ]
    assert [path.read_text() for path in (tmp_path / "labels").rglob("*.bak")] == ["corrected"]


def test_embeddings_and_plots(energy_file, folder, tmp_path):
    assert cli("embed", folder, "--model", energy_file, "--out", tmp_path / "e.npz").exit_code == 0
    stored = np.load(tmp_path / "e.npz")
    assert stored["embeddings"].shape == (6, 1) and stored["files"][
        stored["embeddings"].argmin()
    ].endswith("2.wav")
    cli(
        "detect",
        folder / "1.wav",
        folder / "2.wav",
        "--model",
        energy_file,
        "--plot",
        tmp_path / "plots",
    )
    assert [path.read_bytes()[1:4] for path in (tmp_path / "plots").iterdir()] == [b"PNG"] * 2


def interrupt(monkeypatch, after):
    """Stop the scan after some files, leaving half a line in its journal. Returns the files recorded from now on."""
    record, recorded = Journal.record, []

    def dying(self, result):
        recorded.append(result.file[-5:])
        if len(recorded) == after + 1:
            self._append(b'{"file": "torn')
            raise KeyboardInterrupt
        record(self, result)

    monkeypatch.setattr(Journal, "record", dying)
    return recorded


@pytest.mark.parametrize(
    ("task", "format"), [("tag", "csv"), ("detect", "raven"), ("embed", "npy")]
)
def test_an_interrupted_scan_resumes_with_nothing_lost_or_doubled(
    energy, folder, tmp_path, monkeypatch, task, format
):
    audiotk.write_scan(energy, folder, task, out=tmp_path / "whole.out", format=format)
    recorded = interrupt(monkeypatch, after=4)
    with pytest.raises(KeyboardInterrupt):
        audiotk.write_scan(energy, folder, task, out=tmp_path / "resumed.out", format=format)
    audiotk.write_scan(energy, folder, task, out=tmp_path / "resumed.out", format=format)
    resumed, whole = tmp_path / "resumed.out", tmp_path / "whole.out"
    if format == "npy":  # the last bit depends on the batch's size
        np.testing.assert_allclose(np.load(resumed), np.load(whole), rtol=1e-6, strict=True)
    else:
        assert resumed.read_bytes() == whole.read_bytes()
    assert recorded[5:] == ["4.wav", "5.wav"] and not list(tmp_path.glob(".*journal"))


@pytest.mark.parametrize(
    ("options", "first_redone"),
    [({}, ["0.wav", "4.wav"]), ({"threshold": 0.9}, ["0.wav", "1.wav"])],
)
def test_changed_audio_or_options_are_not_resumed(
    energy, folder, tmp_path, monkeypatch, options, first_redone
):
    recorded = interrupt(monkeypatch, after=4)
    with pytest.raises(KeyboardInterrupt):
        audiotk.write_scan(energy, folder, "detect", out=tmp_path / "out.jsonl")
    write_audio(folder / "0.wav", np.zeros(100))
    audiotk.write_scan(energy, folder, "detect", out=tmp_path / "out.jsonl", **options)
    assert recorded[5:7] == first_redone
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])["events"] == []


def test_a_file_that_grew_while_it_was_read_is_done_again(energy, folder, tmp_path, monkeypatch):
    record = Journal.record

    def growing(self, result):
        if result.file.endswith("2.wav"):
            write_audio(folder / "2.wav", np.full(100_000, 0.5), 44100)
        elif result.file.endswith("4.wav"):
            raise KeyboardInterrupt
        record(self, result)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Journal, "record", growing)
        audiotk.write_scan(energy, folder, "detect", out=tmp_path / "out.jsonl")
    audiotk.write_scan(energy, folder, "detect", out=tmp_path / "out.jsonl")
    assert len(json.loads((tmp_path / "out.jsonl").read_text().splitlines()[2])["events"]) == 1


@pytest.mark.parametrize(
    ("format", "out"), [("tsv", "events.tsv"), ("audacity", "labels"), ("raven", "tables")]
)
def test_an_interrupted_scan_leaves_the_last_result_whole(
    energy, folder, tmp_path, monkeypatch, format, out
):
    def scan(**options):
        audiotk.write_scan(
            energy, folder, "detect", out=tmp_path / "out" / out, format=format, **options
        )

    def results():
        files = (path for path in (tmp_path / "out").rglob("[!.]*") if path.is_file())
        return {path.name: path.read_text() for path in files if path.suffix != ".partial"}

    scan()
    finished = results()
    interrupt(monkeypatch, after=3)
    with pytest.raises(KeyboardInterrupt):
        scan(threshold=1)
    assert results() == finished
    scan(threshold=1)
    assert results().keys() == finished.keys() and not any(
        "loud" in text for text in results().values()
    )
    assert not list(tmp_path.rglob("*.partial"))


def test_a_scan_in_which_files_fail_keeps_the_last_result(energy, folder, tmp_path):
    out = tmp_path / "events.tsv"
    audiotk.write_scan(energy, folder, "detect", out=out)
    whole = out.read_text()
    (folder / "0.wav").write_bytes(b"not audio")
    assert len(audiotk.write_scan(energy, folder / "0.wav", "detect", out=out)) == 1
    assert out.read_text() == whole
    assert len(audiotk.write_scan(energy, folder, "detect", out=out)) == 1
    assert [path.read_text() for path in tmp_path.glob("*.bak")] == [whole]


def test_a_raven_table_for_each_recording_shows_which_were_checked(energy, folder, tmp_path):
    audiotk.write_scan(energy, folder, "detect", out=tmp_path / "tables", format="raven")
    (tmp_path / "tables" / "audio" / "5.Table.1.selections.txt").unlink()
    clips = audiotk.create("dataset", "manifest", path=tmp_path / "tables", audio=folder).clips()
    assert [(clip.name, len(clip.events)) for clip in clips] == [
        (f"{i}.wav", int(i != 2)) for i in range(5)
    ]


def test_frame_scores_are_written_in_flat_memory(energy, tmp_path):
    def peak(minutes):
        file = write_audio(
            tmp_path / f"{minutes}.wav", np.zeros(minutes * 60 * 8000, np.int16), 8000
        )
        tracemalloc.start()
        audiotk.write_scan(energy, file, "detect", out=tmp_path / "scores.tsv", format="scores")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    short = peak(8)
    assert peak(32) < 1.2 * short
    rows = np.loadtxt(tmp_path / "scores.tsv", skiprows=1)
    assert (rows[0, 0], rows[-1, 1]) == (0, 32 * 60) and np.array_equal(rows[1:, 0], rows[:-1, 1])


def test_a_resumed_result_keeps_its_damaged_stretches(folder, tmp_path):
    file = str(folder / "0.wav")
    result = audiotk.FileResult(file, {"loud": 0.5}, 2.0, damaged=((0.5, 1.25),))
    with closing(Journal(tmp_path / "journal", "scan", "tag", [file])) as journal:
        journal.record(result)
    with closing(Journal(tmp_path / "journal", "scan", "tag", [file])) as journal:
        assert journal.recall(file) == result
