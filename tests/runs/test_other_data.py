"""Which clips of `evaluate.data` are scored."""

import csv

import numpy as np
import pytest

import audiotk
from audiotk.data.splits import make_splits, split_like
from support import TINY_RECIPE, write_audio


@pytest.fixture
def table(tmp_path):
    def write(name, numbers):
        files = [write_audio(tmp_path / f"{number}.wav") for number in numbers]
        rows = [f"{file},{'ab'[int(file.stem) % 2]}\n" for file in files]
        (tmp_path / name).write_text("filename,label\n" + "".join(rows))
        return {"name": "manifest", "path": str(tmp_path / name)}

    return write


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


def test_clips_that_served_the_training_are_left_out(table, tmp_path, caplog):
    data, other = table("train.csv", range(20)), table("test.csv", range(14, 30))
    assert scored(data, {"data": other}, tmp_path / "run")[0] == 10
    assert "6 clips of evaluate.data" in caplog.text


def test_the_same_sounds_are_scored_on_those_that_validated(table, tmp_path):
    data, other = table("train.csv", range(20)), table("again.csv", reversed(range(20)))
    clips, tables = scored(data, {"data": other}, tmp_path / "run")
    assert clips == 4 and "no test split" in tables


def test_long_recordings_of_one_name_in_two_folders_are_not_related(tmp_path):
    def site(number):
        folder = tmp_path / f"site {number}"
        noise = np.random.default_rng(number).uniform(-0.3, 0.3, 70 * 8000)
        write_audio(folder / "night.wav", noise, 8000)
        (folder / "times.csv").write_text("filename,onset,offset,label\nnight.wav,1,2,owl\n")
        return audiotk.create("dataset", "manifest", path=folder / "times.csv").clips()

    clips = site(2)
    assert len(clips) > 1 and split_like(clips, make_splits(site(1), 0)).test == clips
