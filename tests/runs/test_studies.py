import csv
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import audiotk
from audiotk.recipes.reading import find_recipe, read_recipe
from audiotk.recipes.sweeps import expand
from audiotk.reports.levelling import Curve
from audiotk.reports.page import Block
from audiotk.runs import scheduling
from audiotk.tasks import tagging
from support import TINY_CNN, TINY_RECIPE, cli, python, write_audio

STUDY = {
    "data": {
        "name": "soundscapes",
        "train": 60,
        "test": 40,
        "seconds": 2,
        "pitch": 0,
        "event_range": [0, 0.6],
    },
    "model": {"encoder": TINY_CNN, "aggregator": "max"},
    "train": {"epochs": 10, "batch_size": 8, "lr": 0.01, "select": "last", "validation": 0},
    "bins": [0, 1, 5],
    "sweep": {"seed": [0, 1], "Pool": {"key": "evaluate.aggregator", "values": ["mean", "max"]}},
    "views": [
        {"rows": ["Pool"], "ranked": True, "paper": {"max": 70.2}},
        {"rows": ["Pool"], "columns": "event duration", "figure": True, "dashed": "test"},
        {"rows": ["class"], "where": {"Pool": "max"}},
    ],
    "claims": [
        {"claim": "max wins", "this": {"Pool": "max"}, "than": {"Pool": "mean"}},
        {"claim": "mean wins", "this": {"Pool": "first"}, "than": {"Pool": "last"}},
        {"claim": "itself", "this": {"Pool": "max"}, "than": {"Pool": "max"}, "within": 1e-9},
    ],
}


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_a_study_from_end_to_end(tmp_path, monkeypatch):
    passes, store = [], tagging._store_predictions
    monkeypatch.setattr(
        tagging, "_store_predictions", lambda *args: passes.append(1) or store(*args)
    )
    result = audiotk.run(STUDY, out=tmp_path, workers=1)
    assert len(result.cells) == len(passes) == 2
    best, worst = rows(tmp_path / "results" / "recipe-1.csv")
    assert (best["Pool"], best["paper"]) == ("max", "70.2") and "(paper 70.2)" in result.tables
    assert float(worst["high"]) < float(best["low"]) < float(best["f1_macro"]) > 60
    by_duration = {
        (row["Pool"], row["event duration"]): row
        for row in rows(tmp_path / "results" / "recipe-2.csv")
    }
    assert by_duration["max", "0-1 s"]["f1_macro"] == best["f1_macro"]
    assert [by_duration["max", "1-5 s"][key] for key in ("f1_macro", "clips", "classes")] == [
        "",
        "0",
        "0",
    ]
    assert "empty" in (tmp_path / "results" / "recipe-2.tex").read_text()
    by_class = [float(row["f1_macro"]) for row in rows(tmp_path / "results" / "recipe-3.csv")]
    assert np.mean(by_class) == pytest.approx(float(best["f1_macro"]), abs=1e-3)
    assert [row["Verdict"] for row in rows(tmp_path / "results" / "claims.csv")] == [
        "held",
        "did not hold",
        "held",
    ]
    page = (tmp_path / "results" / "README.md").read_text()
    assert "![recipe-2](recipe-2.svg)" in page and "(paper 70.2)" in page and "mean wins" in page
    assert audiotk.run(STUDY, out=tmp_path, workers=1) == result and len(passes) == 2


def test_a_failed_cell_is_reported_and_an_interrupted_study_resumes(tmp_path, monkeypatch):
    recipe, trained, train = (
        TINY_RECIPE | {"sweep": {"train.lr": [0.01, 1e30, 0.02, 0.03]}},
        [],
        scheduling.train_cell,
    )

    def interrupted_once(cell, run):
        trained.append(cell.recipe.train.lr)
        if trained == [0.01, 1e30, 0.02]:
            raise KeyboardInterrupt
        train(cell, run)

    monkeypatch.setattr(scheduling, "train_cell", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        audiotk.run(recipe, out=tmp_path, workers=1)
    assert [cell.state for cell in audiotk.run(recipe, out=tmp_path, dry_run=True).cells] == [
        "done"
    ] + ["to do"] * 3
    result = audiotk.run(recipe, out=tmp_path, workers=1)
    assert trained[3:] == [1e30, 0.02, 0.03] and [cell.state for cell in result.cells] == [
        "done",
        "failed",
        "done",
        "done",
    ]
    assert (
        "diverged" in result.failures[result.cells[1].key]
        and "failed" in result.tables
        and len(result.metrics) == 3
    )


def test_the_paper_has_23_trainings_and_the_study_scales_down_by_overrides(tmp_path):
    listed = cli("run", "weak-labels", "--dry-run").stdout.splitlines()
    assert len([line for line in listed if not line.endswith(("fig-7", "for training-size"))]) == 23
    overrides = {
        "data.soundbank": "built-in",
        "data.train": 24,
        "data.validation": 5,
        "data.test": 5,
        "data.pitch": 0,
    }
    overrides |= {
        "let.sizes": [10],
        "let.clip_lengths": [0.5, 10],
        "let.event_ranges": [[0, 1]],
        "let.truncations": [None],
    }
    overrides |= {
        "model.encoder": {
            "name": "crnn",
            "channels": [4],
            "bands": 8,
            "hop": 4000,
            "hidden": 4,
            "layers": 0,
        }
    }
    result = audiotk.run("weak-labels", overrides | {"train.epochs": 1}, out=tmp_path, workers=1)
    assert not result.failures and len(list(tmp_path.glob("results/*.svg"))) == 8
    assert len(rows(tmp_path / "results" / "learning-curves.csv")) == len(result.cells)
    assert len(list(tmp_path.glob("results/table-*.tex"))) == 5
    half = rows(tmp_path / "results" / "fig-4.csv")[100]
    assert [float(half[key]) for key in ("density", "p = 2", "softmax")] == pytest.approx(
        [0.5, 0.5**0.5, math.e / (math.e + 1)], abs=1e-5
    )


def test_settings_beside_include_reach_every_included_recipe():
    sweeps = expand("scaled", read_recipe(find_recipe("weak-labels-scaled")), {"train.lr": 3})
    by_name = {sweep.name: sweep for sweep in sweeps}
    recipes = [point.recipe for sweep in sweeps for point in sweep.points]
    assert {(r.model.encoder["name"], r.model.encoder["bands"], r.train.lr) for r in recipes} == {
        ("crnn", 32, 3)
    }
    assert by_name["table-4"].axes["seed"] == ["0", "1", "2"]
    assert by_name["fig-6"].points[0].recipe.data["unlabelled"] == 0.5


def test_workers_end_without_a_warning(tmp_path):
    recipe = TINY_RECIPE | {"sweep": {"seed": [0, 1]}}
    finished = python(f"import audiotk; audiotk.run({recipe}, out={str(tmp_path)!r}, workers=2)")
    assert "leaked" not in finished.stderr


def test_a_late_gain_is_what_the_last_quarter_adds_to_the_best():
    assert Curve("", "f1_macro", {1: 10, 2: 50, 3: 40, 4: 53}, kept=4).late_gain() == 3
    assert Curve("", "f1_macro", {1: 10, 2: 50, 3: 40, 4: 45}, kept=2).late_gain() == 0
    assert Curve("", "loss", {1: 4, 2: 2, 3: 3, 4: 1.5}, kept=4).late_gain() == 0.5


def test_an_optional_view_is_left_out_where_the_labels_have_no_times(tmp_path):
    clips = audiotk.create("dataset", "synthetic", clips=20, seconds=1).clips()
    for clip in clips:
        write_audio(tmp_path / clip.labels[0] / f"{clip.name}.wav", clip.audio.load(16000))
    overrides = {
        "data": {"name": "manifest", "path": str(tmp_path)},
        "train.epochs": 1,
        "sweep": {"Aggregator": {"key": "model.aggregator", "values": ["max"]}},
    }
    out = tmp_path.parent / "poolers"
    tables = audiotk.run("compare-poolers", overrides, out=out, workers=1).tables
    assert "average precision" in tables and "event F1" not in tables
    assert "With no test split" in tables
    with pytest.raises(audiotk.AudiotkError, match="no time-stamped labels"):
        audiotk.run("compare-poolers", overrides | {"views.2.optional": False}, dry_run=True)


def test_compare_poolers_ranks_a_third_partys_too(tmp_path, fresh_registry):
    class Nothing(audiotk.Aggregator):
        def forward(self, scores, mask, features):
            return scores[:, 0] * 0 + torch.tensor(0.1)

    audiotk.register("aggregator", "nothing", Nothing)
    overrides = {
        "data": STUDY["data"] | {"train": 30, "validation": 5, "test": 10, "seconds": 1},
        "model.encoder": TINY_CNN,
        "train.epochs": 6,
        "sweep.seed": [0],
    }
    assert "no test split" not in audiotk.run("compare-poolers", overrides, out=tmp_path).tables
    ranking = [row["Aggregator"] for row in rows(tmp_path / "results" / "compare-poolers-1.csv")]
    assert sorted(ranking) == audiotk.names("aggregator") and ranking[-1] == "nothing"
    for number, metric in ((3, "event_f1_macro"), (4, "psds_1")):
        table = rows(tmp_path / "results" / f"compare-poolers-{number}.csv")
        scores = [float(row[metric]) for row in table]
        assert len(scores) == len(ranking) and scores == sorted(scores, reverse=True)


@given(
    st.lists(st.integers(0, 99), min_size=1, max_size=3, unique=True),
    st.lists(st.integers(1, 9), min_size=1, max_size=2, unique=True),
)
def test_a_sweep_is_every_combination_once(seeds, epochs):
    sweep = {"seed": seeds, "Length": {"key": "let.length", "values": "$lengths"}}
    recipe = {"data": "synthetic", "train": {"epochs": "$length"}, "sweep": sweep}
    (part,) = expand("test", recipe, {"let.lengths": epochs})
    assert [(point.seed, point.train.epochs) for _, point in part.points] == [
        (s, e) for s in seeds for e in epochs
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sweep": {key: list(range(30)) for key in "abc"}}, "27000 points"),
        ({"sweep": {"seed": [0]}, "views": [{"rows": ["sed"]}]}, "Did you mean 'seed'"),
        ({"sweep": {"seed": 3}}, "list of values"),
        ({"views": [{"where": {"event duration": "1 to 3 s"}}]}, "Did you mean '1-3 s'"),
        ({"seed": "$s"}, "Unknown variable 's'"),
    ],
)
def test_bad_sweeps_are_refused_before_training(changes, message):
    with pytest.raises(audiotk.AudiotkError, match=message):
        audiotk.run(TINY_RECIPE | changes, dry_run=True)


def test_labels_stay_text_in_latex():
    assert (
        Block(table=[["a"], [r"\input{x} 5% $a_b$"]]).latex().splitlines()[4].strip()
        == r"\textbackslash{}input\{x\} 5\% \$a\_b\$ \\"
    )
