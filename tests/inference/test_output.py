import csv
import json
import os

import numpy as np
import pytest

import audiotk
from audiotk.inference.journal import Journal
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
    assert stored["embeddings"].shape == (6, 1) and stored["files"][stored["embeddings"].argmin()].endswith("2.wav")
    cli("detect", folder / "1.wav", folder / "2.wav", "--model", energy_file, "--plot", tmp_path / "plots")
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


@pytest.mark.parametrize(("task", "format"), [("tag", "csv"), ("detect", "raven"), ("embed", "npy")])
def test_an_interrupted_scan_resumes_with_nothing_lost_or_doubled(energy, folder, tmp_path, monkeypatch, task, format):
    audiotk.write_scan(energy, folder, task, out=tmp_path / "whole", format=format)
    recorded = interrupt(monkeypatch, after=4)
    with pytest.raises(KeyboardInterrupt):
        audiotk.write_scan(energy, folder, task, out=tmp_path / "resumed", format=format)
    audiotk.write_scan(energy, folder, task, out=tmp_path / "resumed", format=format)
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()
    assert recorded[5:] == ["4.wav", "5.wav"] and not list(tmp_path.glob(".*journal"))


@pytest.mark.parametrize(
    ("options", "first_redone"), [({}, ["0.wav", "4.wav"]), ({"threshold": 0.9}, ["0.wav", "1.wav"])]
)
def test_changed_audio_or_options_are_not_resumed(energy, folder, tmp_path, monkeypatch, options, first_redone):
    recorded = interrupt(monkeypatch, after=4)
    with pytest.raises(KeyboardInterrupt):
        audiotk.write_scan(energy, folder, "detect", out=tmp_path / "out.jsonl")
    write_audio(folder / "0.wav", np.zeros(100))
    audiotk.write_scan(energy, folder, "detect", out=tmp_path / "out.jsonl", **options)
    assert recorded[5:7] == first_redone
    assert json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])["events"] == []


def test_results_never_replace_audio(energy, folder):
    with pytest.raises(audiotk.AudiotkError, match="named like audio"):
        audiotk.write_scan(energy, folder, out=folder / "0.wav")


def test_only_a_scans_own_untouched_output_is_ever_replaced(energy, folder, tmp_path, monkeypatch):
    out = tmp_path / "out.csv"
    out.write_text("my manifest")
    with pytest.raises(audiotk.AudiotkError, match="no audio files"):
        audiotk.write_scan(energy, tmp_path / "mistyped", out=out)
    for task in ("tag", "detect"):
        audiotk.write_scan(energy, folder, task, out=out)
    interrupt(monkeypatch, after=2)
    with pytest.raises(KeyboardInterrupt):
        audiotk.write_scan(energy, folder, out=out)
    out.write_text("my edit")
    os.utime(out, (0, out.stat().st_mtime + 60))
    audiotk.write_scan(energy, folder, out=out)
    assert sorted(path.read_text() for path in tmp_path.glob("*.bak")) == ["my edit", "my manifest"]
    assert not list(tmp_path.glob(".*"))
