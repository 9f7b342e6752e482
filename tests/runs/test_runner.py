import json
import re

import pytest
from filelock import FileLock

import audiotk
from support import TINY_RECIPE, cli, write_audio


def test_quickstart_learns_and_leaves_a_whole_run_folder(quickstart):
    names = {path.name for path in quickstart.folder.iterdir()}
    assert names >= {
        "recipe.yaml",
        "model.safetensors",
        "model.onnx",
        "metrics.json",
        "report.html",
    }
    metrics = json.loads((quickstart.folder / "metrics.json").read_text())
    assert metrics == quickstart.metrics and metrics["accuracy_low"] <= metrics["accuracy"] >= 0.9
    assert f"--model {quickstart.folder}" in quickstart.next_steps
    page = (quickstart.folder / "report.html").read_text()
    assert page.count("<audio") == 4 and all(
        source.startswith("data:") for source in re.findall('src="(.{9})', page)
    )


def test_the_resolved_recipe_names_the_same_finished_cell(quickstart):
    assert (
        audiotk.run(quickstart.folder / "recipe.yaml", out=quickstart.folder, dry_run=True).cells
        == quickstart.cells
    )
    assert quickstart.cells[0].state == "done"


@pytest.fixture
def manifest(tmp_path):
    labels = ["<script>x</script>", "_$a^$"]
    rows = [
        f"{write_audio(tmp_path / f'{i}.wav').name},{labels[i % 2]},{i // 4}" for i in range(12)
    ]
    (tmp_path / "clips.csv").write_text("filename,label,fold\n" + "\n".join(rows))
    return {**TINY_RECIPE, "data": {"name": "manifest", "path": tmp_path / "clips.csv"}}


def test_cross_validation_scores_each_clip_once_and_keeps_labels_as_text(manifest, tmp_path):
    result = audiotk.run(manifest, out=tmp_path / "run", workers=1)
    page = (tmp_path / "run" / "report.html").read_text()
    assert len(result.cells) == 3 and "12 clips in 3 folds" in page
    assert "<script>" not in page and "&lt;script&gt;" in page
    with pytest.raises(audiotk.AudiotkError, match="one of its cells"):
        audiotk.load(result)
    assert len(audiotk.load(tmp_path / "run" / "cells" / result.cells[0].key).labels) == 2


def test_a_cell_follows_its_audio_labels_and_settings_but_not_its_place(manifest, tmp_path):
    def keys(recipe, *overrides):
        return [cell.key for cell in audiotk.run(recipe, overrides, dry_run=True).cells]

    before = keys(manifest)
    assert keys(manifest, "evaluate.interval=subsample", "title=New") == before
    assert not set(keys(manifest, "train.lr=0.1") + keys(manifest, "seed=1")) & set(before)
    table = (tmp_path / "clips.csv").rename(tmp_path / "moved.csv")
    manifest["data"]["path"] = table
    assert keys(manifest) == before
    write_audio(
        tmp_path / "0.wav", [0.1] * 4000
    )  # in fold 0, which only the first cell does not train on
    after = keys(manifest)
    assert [a == b for a, b in zip(before, after, strict=True)] == [True, False, False]
    table.write_text(table.read_text().replace("11.wav,_$a^$", "11.wav,<script>x</script>"))
    assert [a == b for a, b in zip(after, keys(manifest), strict=True)] == [False, False, True]


@pytest.mark.usefixtures("no_export")
def test_finished_work_is_not_redone_and_another_recipe_never_takes_its_place(
    manifest, tmp_path, caplog
):
    recipe, run = manifest | {"folds": False}, tmp_path / "run"
    with pytest.raises(audiotk.AudiotkError, match="diverged"):
        audiotk.run(recipe, ["train.lr=1e30", "train.batch_size=2"], out=run)
    first = audiotk.run(recipe, out=run)
    assert "no model.onnx" in caplog.text and audiotk.load(first).tag([0.0] * 999, 16000)
    weights = run / "cells" / first.cells[0].key / "model.safetensors"
    written = weights.stat().st_mtime_ns
    for other, overrides in (
        (recipe, ["seed=1"]),
        (TINY_RECIPE, []),
        (recipe, ["sweep.seed=[1, 2]"]),
    ):
        with pytest.raises(audiotk.AudiotkError, match="another recipe"):
            audiotk.run(other, overrides, out=run)
    assert audiotk.run(recipe, out=run) == first and weights.stat().st_mtime_ns == written
    (run / "model.onnx").write_text("the user's own export")
    write_audio(tmp_path / "0.wav", [0.1] * 4000)
    audiotk.run(recipe, out=run)
    assert (
        run / "model.safetensors"
    ).read_bytes() != weights.read_bytes() and "earlier model stays" in caplog.text
    assert [path.read_text() for path in run.glob("model.onnx.*.bak")] == ["the user's own export"]


def test_every_fault_is_listed_by_row_before_any_training(manifest, tmp_path):
    (tmp_path / "2.wav").write_text("not audio")
    table, recipe = tmp_path / "clips.csv", manifest | {"folds": False}
    table.write_text(
        "filename,label,split\n0.wav,a,trian\n1.wav,a,train,x\n2.wav,a,test\ngone.wav,b,train\n"
    )
    with pytest.raises(audiotk.AudiotkError, match="4 faults") as error:
        audiotk.run(recipe, out=tmp_path / "run")
    assert sorted(re.findall(r"line (\d)", str(error.value))) == list("2345")
    assert audiotk.run(recipe, dry_run=True).cells[0].state == "no data"
    table.write_text("filename,label,split\n0.wav,a,train\n1.wav,b,train\n2.wav,a,test\n")
    with pytest.raises(audiotk.AudiotkError, match=r"line 4: .*2\.wav: this is not audio"):
        audiotk.run(recipe, out=tmp_path / "run")
    assert not list(tmp_path.rglob("*.safetensors"))
    with pytest.raises(audiotk.AudiotkError, match="2 faults"):
        audiotk.run(
            recipe, ["model.aggregator=mx", "train.frozen_augmentations=[dropuot]"], dry_run=True
        )


@pytest.mark.usefixtures("no_export")
def test_odd_but_sound_clips_train(tmp_path):
    clips = {
        "one sample.wav": [0.5],
        "50 ms.WAV": [0.1] * 800,
        "silence.wav": [0.0] * 9000,
        "clipped é日.wav": [1.0, -1] * 9000,
    }
    for index, (name, samples) in enumerate(clips.items()):
        for label, rate in (("a", 8000), ("b", 192_000)):
            write_audio(tmp_path / "sounds" / label / name, samples, rate, format="WAV")
        (tmp_path / "sounds" / "a" / f"._{index}.wav").write_text("a sidecar")
    result = audiotk.train(
        tmp_path / "sounds",
        {"model.encoder": TINY_RECIPE["model"]["encoder"], "train.epochs": 2},
        out=tmp_path / "run",
    )
    assert [scan.error for scan in audiotk.load(result).scan(tmp_path / "sounds")] == [None] * 8


def test_a_folder_in_use_or_with_other_files_is_refused(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(audiotk.AudiotkError, match="Another run"):
        audiotk.run(TINY_RECIPE, out=tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "recipe.yaml").write_text("mine")
    with pytest.raises(audiotk.AudiotkError, match="not a run folder"):
        audiotk.run(TINY_RECIPE, out=tmp_path / "mine")


def test_training_again_says_whether_the_data_or_the_code_changed(
    manifest, tmp_path, caplog, monkeypatch, no_export
):
    def messages_of_a_run():
        caplog.clear()
        audiotk.run(manifest | {"folds": False}, out=tmp_path / "run")
        return caplog.text

    assert "trains again" not in messages_of_a_run()
    monkeypatch.setattr("audiotk.runs.keys.modules_digest", lambda *modules: "a new release")
    assert "audiotk's own training, has changed" in messages_of_a_run()
    table = tmp_path / "clips.csv"
    table.write_text(table.read_text().rpartition("\n")[0])
    assert "The clips or their labels have changed" in messages_of_a_run()


def test_a_dry_run_says_why_it_has_no_data(tmp_path):
    assert "A run downloads" in cli("run", "esc10", "--dry-run").stderr
    mistyped = cli("run", "esc10", f"data.path={tmp_path / 'ecs'}", "--dry-run").stderr
    assert f"nothing at {tmp_path / 'ecs'}" in mistyped and "downloads" not in mistyped
