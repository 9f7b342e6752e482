"""Which clips of `evaluate.data` are scored."""

import csv

import numpy as np
import pytest

import audiotk
from audiotk.data.splits import Splits, make_splits, split_like
from audiotk.recipes.overrides import parse_overrides
from audiotk.recipes.sweeps import expand
from audiotk.runs.planning import Planner
from audiotk.tasks import TASKS
from support import TINY_RECIPE, write_audio


@pytest.fixture
def table(tmp_path):
    def write(name, numbers):
        files = [write_audio(tmp_path / f"{number}.wav") for number in numbers]
        rows = [f"{file},{'ab'[int(file.stem) % 2]}\n" for file in files]
        (tmp_path / name).write_text("filename,label\n" + "".join(rows))
        return {"name": "manifest", "path": str(tmp_path / name)}

    return write


def planned(data, evaluate, **settings):
    recipe = TINY_RECIPE | {"data": data, "evaluate": evaluate, **settings}
    (sweep,) = expand("recipe", recipe, parse_overrides({"train.validation": 0.2}))
    (cell,) = Planner(TASKS, dry_run=False).plan(sweep).cells
    return cell


def numbers(clips):
    return {int(clip.audio.path.stem) for clip in clips}


def scored(data, evaluate, out):
    """How many clips a study scores, and its tables."""
    recipe = TINY_RECIPE | {"data": data, "evaluate": evaluate, "sweep": {"seed": [0]}}
    result = audiotk.run(recipe, {"train.validation": 0.2}, out=out, workers=1)
    with (out / "results" / "recipe.csv").open() as file:
        (row,) = csv.DictReader(file)
    return int(row["clips"]), result.tables


def test_another_table_is_scored_whole(table, tmp_path):
    data, other = table("train.csv", range(20)), table("test.csv", range(20, 30))
    clips, tables = scored(data, {"data": other}, tmp_path / "run")
    assert clips == 10 and "no test split" not in tables
    assert scored(data, {"data": other, "split": "validation"}, tmp_path / "run")[0] == 2


def test_a_study_of_the_same_sounds_says_that_it_has_no_test_split(table, tmp_path):
    data, other = table("train.csv", range(20)), table("again.csv", reversed(range(20)))
    clips, tables = scored(data, {"data": other}, tmp_path / "run")
    assert clips == 4 and "no test split" in tables


@pytest.mark.parametrize("model", [TINY_RECIPE["model"], {"pretrained": "starter"}])
def test_clips_that_served_the_training_are_left_out(table, caplog, model):
    data, other = table("train.csv", range(20)), table("test.csv", range(14, 30))
    cell = planned(data, {"data": other}, model=model, train={})
    assert numbers(cell.held_out) == set(range(20, 30))
    assert "6 clips of evaluate.data" in caplog.text


@pytest.mark.parametrize("split", [None, "validation"])
def test_the_same_sounds_are_scored_on_those_that_validated(table, split):
    data, other = table("train.csv", range(20)), table("again.csv", reversed(range(20)))
    cell = planned(data, {"data": other, "split": split})
    assert cell.side == "validation" and len(cell.held_out) == 4
    assert numbers(cell.held_out) == numbers(cell.splits.validation)


def test_a_validation_share_of_another_table_holds_no_training_clip(table):
    data, other = table("train.csv", range(20)), table("test.csv", range(40))
    cell = planned(data, {"data": other, "split": "validation"})
    scored = numbers(cell.held_out)
    assert not scored & numbers(cell.splits.train)
    assert 0 < len(scored - set(range(20))) <= 8


def test_long_recordings_of_one_name_in_two_folders_are_not_related(tmp_path):
    def site(number):
        folder = tmp_path / f"site {number}"
        noise = np.random.default_rng(number).uniform(-0.3, 0.3, 70 * 8000)
        write_audio(folder / "night.wav", noise, 8000)
        (folder / "times.csv").write_text("filename,onset,offset,label\nnight.wav,1,2,owl\n")
        return audiotk.create("dataset", "manifest", path=folder / "times.csv").clips()

    clips = site(2)
    other = Splits(train=[], validation=[], test=clips)
    assert len(clips) > 1 and split_like(other, make_splits(site(1), 0)) == other
