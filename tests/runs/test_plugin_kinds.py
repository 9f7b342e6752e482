"""The manual's detector, objective, metric and format, as a separate installed package."""

import ast
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from scipy.ndimage import median_filter

import audiotk
from support import ROOT, TINY_CNN, cli, write_audio

MANUAL = (ROOT / "docs" / "plugins.md").read_text()
NAMES = {"detector": "release", "objective": "brier", "metric": "misses", "format": "cues"}
RECIPE = {
    "data": {"name": "synthetic", "clips": 60, "seconds": 2, "timed": True},
    "model": {"encoder": TINY_CNN, "aggregator": "linear_softmax"},
    "train": {"epochs": 12, "lr": 0.01, "batch_size": 8, "objective": "brier"},
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    sections = MANUAL[MANUAL.index("## A detector") : MANUAL.index("## What a plugin may import")]
    (source / "field_kit.py").write_text(
        "\n\n".join(re.findall(r"```python\n(.*?)```", sections, re.S))
    )
    points = [
        f'[project.entry-points."audiotk.{kind}s"]\n{name} = "field_kit:{name.title()}"\n'
        for kind, name in NAMES.items()
    ]
    (source / "pyproject.toml").write_text(
        '[project]\nname = "field-kit"\nversion = "1"\n[tool.setuptools]\npy-modules = ["field_kit"]\n'
        + "".join(points)
    )
    install = [
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        "--offline",
        "--no-cache",
        "--no-build-isolation",
    ]
    subprocess.run(
        [*install, "--python", sys.executable, "--target", source / "site", source], check=True
    )
    return source / "site"


@pytest.fixture
def installed(site, fresh_registry, monkeypatch):
    monkeypatch.syspath_prepend(site)


@pytest.mark.parametrize("kind", NAMES)
def test_each_is_listed_and_keeps_its_contract(installed, kind):
    assert "From field-kit 1" in " ".join(cli("list", kind).stdout.split())
    result = cli("check", kind, NAMES[kind])
    assert result.exit_code == 0 and "skipped" not in result.stdout, result.stdout


def test_all_four_from_a_recipe_and_the_command_line(installed, site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = audiotk.run(RECIPE, {"model.detector": "release", "train.select": "misses"}, out="run")
    (history,) = (json.loads(path.read_text()) for path in run.folder.glob("cells/*/history.json"))
    assert next(epoch for epoch in history if "kept" in epoch)["misses"] == min(
        epoch["misses"] for epoch in history
    )
    assert run.metrics["misses_low"] <= run.metrics["misses"] <= run.metrics["misses_high"]

    for clip in audiotk.create("dataset", "synthetic", clips=10, seconds=2, seed=5).clips():
        write_audio(tmp_path / "audio" / f"{clip.name}.wav", clip.audio.load(16000))
    assert cli("detect", "audio", "--model", "run", "--out", "found.cues").exit_code == 0
    assert cli("detect", "audio", "--model", "run", "--out", "found.jsonl").exit_code == 0
    scored = cli(
        "score", "events", "found.jsonl", "found.cues", "--metric", "misses", "--format", "json"
    )
    assert json.loads(scored.stdout) == {"misses": 0, "misses_low": 0, "misses_high": 0}
    clips = audiotk.create("dataset", "manifest", path="found.cues").clips()
    assert (
        sum(len(clip.events) for clip in clips)
        == len((tmp_path / "found.cues").read_text().splitlines())
        > 0
    )

    sys.path.remove(str(site))
    audiotk.registry.forget()
    missing = cli("detect", "audio", "--model", "run")
    assert missing.exit_code == 1 and "'release', whose plugin is not installed" in missing.stderr
    assert cli("detect", "audio", "--model", "run", "--detector", "hysteresis").exit_code == 0
    assert cli("tag", "audio", "--model", "run/model.safetensors").exit_code == 0


def test_one_training_compares_two_detectors(installed, tmp_path):
    blurred = {"name": "hysteresis", "smoothing": 1.5}
    study = RECIPE | {
        "sweep": {
            "Detector": {
                "ours": {"model.detector": blurred},
                "theirs": {"model.detector": "release"},
            }
        },
        "views": [
            {"metric": name, "rows": ["Detector"], "ranked": True}
            for name in ("event_f1_micro", "psds_1")
        ],
        "claims": [
            {
                "claim": "Alike",
                "metric": "misses",
                "this": {"Detector": "ours"},
                "than": {"Detector": "theirs"},
                "within": 2,
            }
        ],
    }
    result = audiotk.run(study, out=tmp_path)
    assert len(result.cells) == len(list(tmp_path.glob("cells/*/model.safetensors"))) == 1
    assert result.metrics.keys() == {
        f"recipe-{view}/{name}" for view in (1, 2) for name in ("ours", "theirs")
    }
    assert result.metrics["recipe-2/ours"] < result.metrics["recipe-2/theirs"]
    assert "Difference from the best, paired" in result.tables
    assert re.search(r"Alike +\| misses .*\| held", result.tables)


def test_the_built_ins_import_only_what_the_manual_allows():
    table = MANUAL[MANUAL.index("## What a plugin may import") :]
    allowed = tuple(
        f"{name}." for name in re.findall(r"`(audiotk\.[\w.]+)`", table[: table.index("\n## ")])
    )
    for path in (ROOT / "plugins").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "audiotk":
                for name in (alias.name for alias in node.names):
                    is_public = (
                        name in audiotk.__all__
                        if node.module == "audiotk"
                        else f"{node.module}.".startswith(allowed)
                    )
                    assert is_public and not name.startswith("_"), (
                        f"{path.name}: {node.module}.{name}"
                    )


@pytest.mark.parametrize("cut", [1, 2, 3, 7, 50])
def test_the_detector_that_looks_ahead_is_a_median_filter(installed, cut):
    import field_kit

    scores = np.random.default_rng(0).random((50, 2))
    pieces = [
        audiotk.FramePiece.at(first, {"frame_scores": scores[first : first + cut]}, 0.1)
        for first in range(0, 50, cut)
    ]
    filtered = median_filter(scores, (5, 1), mode="constant")
    whole = audiotk.FramePiece.at(0, {"frame_scores": filtered}, 0.1)
    median, release = field_kit.Median(), field_kit.Release()
    for detector in (median, release):
        detector.build(["a", "b"], 0.1)
    expected = list(release.events([whole]))
    assert len(expected) > 2 and list(median.events(pieces)) == expected
