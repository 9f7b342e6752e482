"""Faults that must end in a clear message with nothing harmed."""

import io
import json
import os
import re
import signal
import tarfile
import zipfile
from pathlib import Path

import py7zr
import pytest
import safetensors.torch
import torch

import audiotk
from audiotk.download import _unpack
from audiotk.training import loop
from support import TINY_RECIPE, cli, tiny_tagger, write_audio


@pytest.fixture
def disk_of():
    """Limits the size of any file that this process writes, which fails a write as a full disk does."""
    resource = pytest.importorskip("resource")
    before, handler = (
        resource.getrlimit(resource.RLIMIT_FSIZE),
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
    )
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size or before[0], before[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, before)
    signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.usefixtures("no_export")
@pytest.mark.parametrize("checkpoint_seconds", [0, 999])
def test_a_full_disk_leaves_the_earlier_model_and_the_run_can_go_on(
    tmp_path, disk_of, monkeypatch, checkpoint_seconds
):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", checkpoint_seconds)
    small_report = "train.validation=0"  # with learning curves it would outgrow the model
    audiotk.run(TINY_RECIPE, [small_report], out=tmp_path)
    grown, earlier = (
        [small_report, "sweep.seed=[0, 1]"],
        next(tmp_path.glob("cells/*/model.safetensors")),
    )
    content = earlier.read_bytes()
    disk_of(10_000)
    (failure,) = audiotk.run(TINY_RECIPE, grown, out=tmp_path, workers=1).failures.values()
    disk_of(None)
    assert re.match(r"Could not write .*(checkpoint.pt|model.safetensors): File too large", failure)
    assert earlier.read_bytes() == content and not list(tmp_path.rglob(".partial-*"))
    assert not audiotk.run(TINY_RECIPE, grown, out=tmp_path, workers=1).failures


def test_a_scan_resumes_after_a_full_disk(quickstart, tmp_path, disk_of):
    model, files = (
        audiotk.load(quickstart),
        [write_audio(tmp_path / f"{index}.wav") for index in range(20)],
    )
    disk_of(2000)
    with pytest.raises(audiotk.AudiotkError, match=r"Could not write .*out\.jsonl"):
        audiotk.write_scan(model, files, out=tmp_path / "out.jsonl")
    disk_of(None)
    audiotk.write_scan(model, files, out=tmp_path / "out.jsonl")
    assert [
        json.loads(line)["file"] for line in (tmp_path / "out.jsonl").read_text().splitlines()
    ] == list(map(str, files))


def test_a_folder_that_cannot_be_written_is_named_and_another_cache_is_found(
    quickstart, tmp_path, monkeypatch
):
    (tmp_path / "file").touch()  # permissions would not stop a test that runs as root
    assert "Could not write" in cli("run", "quickstart", "--out", tmp_path / "file" / "run").stderr
    monkeypatch.setenv("AUDIOTK_CACHE", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    result = cli("tag", write_audio(tmp_path / "a.wav"), "--model", quickstart.folder)
    assert result.exit_code == 0 and list(tmp_path.glob("audiotk-*/prepared/*/*.onnx"))


def test_running_out_of_gpu_memory_names_the_setting(tmp_path, monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(loop.Trainer, "step", exhausted)
    with pytest.raises(audiotk.AudiotkError, match=r"Lower train\.batch_size \(now 16\)"):
        audiotk.run(TINY_RECIPE, out=tmp_path)


@pytest.mark.usefixtures("no_export")
def test_a_damaged_checkpoint_restarts_the_training(tmp_path, caplog):
    cell = tmp_path / "cells" / audiotk.run(TINY_RECIPE, dry_run=True).cells[0].key
    cell.mkdir(parents=True)
    (cell / "checkpoint.pt").write_bytes(b"PK\3\4 cut short")
    assert audiotk.run(TINY_RECIPE, out=tmp_path).metrics and "starts again" in caplog.text


def test_an_edited_plugin_is_not_served_its_old_cell(tmp_path, monkeypatch, fresh_registry):
    source = "from audiotk_builtin.aggregators.fixed import Max\nclass Mine(Max): pass\n"
    (tmp_path / "edited.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    audiotk.register("aggregator", "mine", __import__("edited").Mine)
    before = audiotk.run(TINY_RECIPE, ["model.aggregator=mine"], dry_run=True).cells
    (tmp_path / "edited.py").write_text(source + "Mine.changed = True\n")
    assert audiotk.run(TINY_RECIPE, ["model.aggregator=mine"], dry_run=True).cells != before


def test_audio_that_changes_under_the_same_size_and_time_is_noticed(tmp_path):
    path = write_audio(tmp_path / "a.wav", [0.1] * 99)
    before, status = audiotk.AudioFile(path).fingerprint(), path.stat()
    write_audio(tmp_path / "b.wav", [0.2] * 99).replace(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert audiotk.AudioFile(path).fingerprint() != before


@pytest.mark.parametrize("suffix", ["zip", "tar.gz", "7z"])
def test_an_archive_writes_nothing_outside_its_folder(tmp_path, suffix):
    archive = tmp_path / f"a.{suffix}"
    if suffix == "zip":
        with zipfile.ZipFile(archive, "w") as file:
            file.writestr("../escaped", "x")
    elif suffix == "7z":
        with py7zr.SevenZipFile(archive, "w") as file:
            file._writef(io.BytesIO(b"x"), "../escaped")
    else:
        with tarfile.open(archive, "w:gz") as file:
            file.addfile(tarfile.TarInfo("../escaped"))
    try:
        _unpack(archive, tmp_path / "inside")
    except audiotk.AudiotkError as error:
        assert "cannot be unpacked" in str(error)
    assert not (tmp_path / "escaped").exists()


def test_a_model_file_cannot_name_code_to_import(tmp_path):
    model = tiny_tagger()
    info = json.loads(model.info().metadata()["audiotk"])
    info["components"]["aggregator"] = {"name": "os:mkdir", "path": str(tmp_path / "ran")}
    safetensors.torch.save_file({}, tmp_path / "m.safetensors", {"audiotk": json.dumps(info)})
    with pytest.raises(audiotk.AudiotkError, match="plugin is not installed"):
        audiotk.load(tmp_path / "m.safetensors")


def test_a_training_clip_past_the_limit_is_refused(tmp_path):
    path = write_audio(tmp_path / "long.wav", [0.0] * 601_000, 1000)
    with pytest.raises(audiotk.AudiotkError, match="at most 600 s"):
        audiotk.fit(tiny_tagger(), [audiotk.Clip("long", audiotk.AudioFile(path), ("hum",))])


def test_models_checkpoints_and_records_reach_the_disk_before_they_take_their_names(
    tmp_path, monkeypatch, no_export
):
    flushed = set()
    renamed = {}
    rename = os.replace

    def noting_rename(source, target):
        inode = Path(source).stat().st_ino
        renamed[Path(target).name] = inode in flushed
        flushed.discard(inode)  # a later file may be given the same inode
        rename(source, target)

    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(os, "replace", noting_rename)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    audiotk.run(TINY_RECIPE, ["train.epochs=2"], out=tmp_path / "run")
    for name in ("checkpoint.pt", "model.safetensors", "history.json", "metrics.json"):
        assert renamed[name], name
