import json
import re

import pytest
from filelock import FileLock

import audiotk
from support import TINY_RECIPE, write_audio


def test_quickstart_learns_and_leaves_a_whole_run_folder(quickstart):
    names = {path.name for path in quickstart.folder.iterdir()}
    assert names >= {"recipe.yaml", "model.safetensors", "model.onnx", "metrics.json", "report.html"}
    metrics = json.loads((quickstart.folder / "metrics.json").read_text())
    assert metrics == quickstart.metrics and metrics["accuracy_low"] <= metrics["accuracy"] >= 0.9
    assert f"--model {quickstart.folder}" in quickstart.next_steps
    page = (quickstart.folder / "report.html").read_text()
    assert page.count("<audio") == 4 and all(source.startswith("data:") for source in re.findall('src="(.{9})', page))


def test_the_resolved_recipe_names_the_same_finished_cell(quickstart):
    assert audiotk.run(quickstart.folder / "recipe.yaml", out=quickstart.folder, dry_run=True).cells == quickstart.cells
    assert quickstart.cells[0].state == "done"


@pytest.fixture
def manifest(tmp_path):
    labels = ["<script>x</script>", "_$a^$"]
    rows = [f"{write_audio(tmp_path / f'{i}.wav').name},{labels[i % 2]},{i // 4}" for i in range(12)]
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
    write_audio(tmp_path / "0.wav", [0.1] * 4000)  # in fold 0, which only the first cell does not train on
    after = keys(manifest)
    assert [a == b for a, b in zip(before, after, strict=True)] == [True, False, False]
    table.write_text(table.read_text().replace("11.wav,_$a^$", "11.wav,<script>x</script>"))
    assert [a == b for a, b in zip(after, keys(manifest), strict=True)] == [False, False, True]


@pytest.mark.usefixtures("no_export")
def test_finished_work_is_not_redone_and_a_changed_recipe_loses_none(tmp_path, caplog):
    first = audiotk.run(TINY_RECIPE, out=tmp_path)
    assert "no model.onnx" in caplog.text and audiotk.load(first).tag([0.0] * 999, 16000)
    weights = tmp_path / "cells" / first.cells[0].key / "model.safetensors"
    written = weights.stat().st_mtime_ns
    (tmp_path / "model.onnx").write_text("the user's own export")
    audiotk.run(TINY_RECIPE, ["seed=1"], out=tmp_path)
    assert (tmp_path / "model.safetensors").read_bytes() != weights.read_bytes()
    assert audiotk.run(TINY_RECIPE, out=tmp_path) == first and weights.stat().st_mtime_ns == written
    assert (tmp_path / "model.safetensors").read_bytes() == weights.read_bytes()
    assert [path.read_text() for path in tmp_path.glob("model.onnx.*.bak")] == ["the user's own export"]


def test_a_folder_in_use_or_with_other_files_is_refused(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(audiotk.AudiotkError, match="Another run"):
        audiotk.run(TINY_RECIPE, out=tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "recipe.yaml").write_text("mine")
    with pytest.raises(audiotk.AudiotkError, match="not a run folder"):
        audiotk.run(TINY_RECIPE, out=tmp_path / "mine")
