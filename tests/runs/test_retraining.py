"""What trains a cell again, and what does not."""

import json
import shutil

import numpy as np
import pytest
import torch

import audiotk
from audiotk import source
from audiotk.runs import work
from support import ROOT, TINY_RECIPE, cli, write_audio

TIMED = TINY_RECIPE | {"data": {"name": "synthetic", "clips": 30, "seconds": 1, "timed": True}}


def key(overrides, recipe=TIMED):
    (cell,) = audiotk.run(recipe, overrides, dry_run=True).cells
    return cell.key


@pytest.mark.parametrize(
    "change",
    [
        "about=Mine",
        "train.threshold=0.7",
        "train.sustain=0.3",
        "train.smoothing=0.5",
        "train.calibrate=false",
        "train.review=true",
        "train.teacher_forcing=0.5",
        "model.detector.sustain=0.5",
        "evaluate.aggregator=mean",
        "train.objective=cross_entropy",
    ],
)
def test_what_leaves_the_weights_alone_leaves_the_key(change):
    assert key([change]) == key([])


@pytest.mark.parametrize(
    "change", ["seed=1", "train.lr=0.1", "train.teacher={}", "data.clips=31", "train.loss=clip"]
)
def test_what_changes_the_weights_changes_the_key(change):
    assert key([change]) != key([])


def test_a_detector_that_chooses_the_epoch_is_in_the_key():
    assert key(["train.select=event_f1_macro", "train.sustain=0.3"]) != key(
        ["train.select=event_f1_macro"]
    )


@pytest.mark.parametrize(
    ("file", "matters"),
    [
        ("encoders/cnn.py", True),
        ("models/padding.py", True),
        ("training/loop.py", True),
        ("objectives/cross_entropy.py", True),
        ("encoders/crnn.py", False),
        ("detectors/hysteresis.py", False),
    ],
)
def test_a_release_that_changes_the_training_changes_the_key(file, matters, monkeypatch):
    def key_with(addition):
        read = source.Path.read_bytes
        with monkeypatch.context() as patch:
            patch.setattr(
                source.Path,
                "read_bytes",
                lambda path: read(path) + addition * str(path).endswith(file),
            )
            source._read_module.cache_clear()
            source.modules_digest.cache_clear()
            return key([])

    changed, commented, unchanged = map(
        key_with, [b"\nSCALE = 2\n", b'\n# A comment.\n"""A docstring."""\n', b""]
    )
    assert commented == unchanged and (changed != unchanged) == matters


@pytest.mark.parametrize(
    "change",
    [
        {"train": {"select": "event_f1_marco"}},
        {"views": [{"metric": "event_f1_marco"}]},
        {
            "sweep": {"seed": [0, 1]},
            "claims": [
                {"claim": "x", "metric": "event_f1_marco", "this": {"seed": 0}, "than": {"seed": 1}}
            ],
        },
    ],
)
def test_a_wrong_metric_fails_in_a_dry_run(change):
    with pytest.raises(audiotk.AudiotkError, match="Did you mean 'event_f1_macro'"):
        audiotk.run(TIMED | change, dry_run=True)


@pytest.mark.parametrize(
    ("metric", "message"), [("psds_1", "no time-stamped labels"), ("cider_d", "Unknown metric")]
)
def test_so_does_one_that_the_data_or_the_task_cannot_give(metric, message):
    with pytest.raises(audiotk.AudiotkError, match=message):
        audiotk.run(TINY_RECIPE | {"views": [{"metric": metric}]}, dry_run=True)


def test_new_detector_settings_reach_both_files_with_no_training_or_export(tmp_path, monkeypatch):
    audiotk.run(TIMED, out=tmp_path)
    monkeypatch.setattr(work, "train_model", None)
    monkeypatch.setattr("audiotk.runs.publishing.export_onnx", None)
    audiotk.run(TIMED, ["train.threshold=0.9", "train.calibrate=false", "about=Mine"], out=tmp_path)
    for name in ("model.onnx", "model.safetensors"):
        info = audiotk.load(tmp_path / name).info
        assert (info.thresholds, info.about) == ([0.9] * 5, "Mine")
    assert not list(tmp_path.glob("*.bak"))


@pytest.fixture
def quiet_beeps(tmp_path):
    """Timed clips that are fainter than the quickstart's."""
    rows = ["filename,onset,offset,label,split"]
    noise = np.random.default_rng(0)
    for clip in audiotk.create("dataset", "synthetic", clips=30, timed=True, seed=3).clips():
        samples = clip.audio.load(16000)
        write_audio(
            tmp_path / f"{clip.name}.wav", samples + noise.normal(0, samples.std(), len(samples))
        )
        rows += [f"{clip.name}.wav,{e.onset},{e.offset},{e.label}," for e in clip.events]
    rows.append("not-audio.wav,0,1,beep,test")
    (tmp_path / "not-audio.wav").write_text("A test clip must never be read.")
    (tmp_path / "timed.csv").write_text("\n".join(rows))
    return tmp_path / "timed.csv"


def test_calibrate_refits_the_detector_and_nothing_else(quickstart, quiet_beeps, tmp_path):
    deaf = shutil.copytree(quickstart.folder, tmp_path / "deaf")
    audiotk.run(
        "quickstart", ["train.epochs=8", "train.threshold=0.999", "train.calibrate=false"], out=deaf
    )
    assert cli("calibrate", deaf, quiet_beeps, "--out", tmp_path / "new").exit_code == 0
    old, new = audiotk.load(deaf), audiotk.load(tmp_path / "new")
    assert new.info == audiotk.load(tmp_path / "new" / "model.safetensors").info
    assert new.info.thresholds != old.info.thresholds
    clip = next(tmp_path.glob("synthetic*.wav"))
    assert new.tag(clip) == old.tag(clip)

    def f1(model):
        audiotk.write_scan(
            model, sorted(tmp_path.glob("synthetic*.wav")), "detect", out=tmp_path / "found.tsv"
        )
        return audiotk.score_events(tmp_path / "found.tsv", quiet_beeps)["segment_f1_micro"]

    assert f1(new) > f1(old)
    only_onnx = audiotk.calibrate(deaf / "model.onnx", quiet_beeps, out=tmp_path / "new.onnx")
    assert only_onnx.info == new.info


@pytest.mark.usefixtures("no_export")
def test_init_starts_from_another_run_and_keeps_classes_by_name(quickstart, tmp_path):
    for clip in audiotk.create("dataset", "synthetic", clips=30, seconds=1).clips():
        if label := {"siren": "siren", "hum": "hum", "beep": "a new class"}.get(clip.labels[0]):
            write_audio(tmp_path / "clips" / label / f"{clip.name}.wav", clip.audio.load(16000))
    changes = {
        "data": {"name": "manifest", "path": str(tmp_path / "clips")},
        "model.init": quickstart,
        "train.epochs": 1,
        "train.lr": 1e-12,
    }
    parent = audiotk.load_torch(quickstart)
    child = audiotk.load_torch(audiotk.run("quickstart", changes, out=tmp_path / "run"))
    assert child.labels == ["a new class", "hum", "siren"]
    torch.testing.assert_close(child.head.classifier.weight[1:], parent.head.classifier.weight[3:])
    torch.testing.assert_close(list(child.encoder.parameters()), list(parent.encoder.parameters()))
    with pytest.raises(audiotk.AudiotkError, match="has the encoder"):
        audiotk.run("quickstart", changes | {"model.encoder": "crnn"}, out=tmp_path / "other")


@pytest.mark.usefixtures("no_export")
def test_a_format_1_run_folder_takes_its_own_recipe_again_and_no_other(tmp_path):
    stored = ROOT / "tests" / "stored" / "format-1" / "tagger"
    run = shutil.copytree(stored, tmp_path / "run")
    shutil.copytree(stored, run / "cells" / "0123456789ab")
    (run / "cells" / "recipe.json").write_text(
        json.dumps({"settings": "x", "cells": ["0123456789ab"]})
    )
    with pytest.raises(audiotk.AudiotkError, match="another recipe"):
        audiotk.run(stored / "recipe.yaml", ["seed=1"], out=run)
    audiotk.run(stored / "recipe.yaml", out=run)
    assert (run / "cells" / "0123456789ab" / "model.onnx").read_bytes() == (
        stored / "model.onnx"
    ).read_bytes()


def test_a_study_does_not_advise_using_a_model_that_it_lacks(tmp_path, no_export):
    recipe = TINY_RECIPE | {"next_steps": "audiotk tag AUDIO --model {out}"}
    assert audiotk.run(recipe, out=tmp_path).next_steps.endswith(str(tmp_path))
    sweep = {"sweep": {"model.detector": ["edges", "boxes"]}}
    assert audiotk.run(recipe | sweep, out=tmp_path).next_steps == ""
