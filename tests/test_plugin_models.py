"""Which model a name or a folder stands for."""

import os
import shutil

import pytest

import audiotk
from support import ROOT, python

PLUGIN = """
import torch
import audiotk
from audiotk.testing.hosts import _Strips
from helper import LABEL


class Mine(audiotk.Pretrained):
    def model(self):
        return audiotk.Tagger(_Strips(), audiotk.create("aggregator", "max"), ["first", LABEL])
"""
LOAD = "import sys, audiotk; print(*audiotk.load('mine').labels, 'torch' in sys.modules)"


def test_an_edited_pretrained_class_is_converted_again_and_an_unedited_one_is_not(tmp_path):
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info" / "METADATA").write_text(
        "Metadata-Version: 2.1\nName: mine\nVersion: 1\n"
    )
    (tmp_path / "mine-1.dist-info" / "entry_points.txt").write_text(
        "[audiotk.pretrained]\nmine = mine:Mine\n"
    )
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "helper.py").write_text("LABEL = 'one'")

    def loaded():
        return python(
            LOAD, cwd=tmp_path, env=os.environ | {"AUDIOTK_CACHE": str(tmp_path / "cache")}
        ).stdout.split()

    assert loaded() == ["first", "one", "True"]
    assert loaded() == ["first", "one", "False"]
    (tmp_path / "mine.py").write_text(PLUGIN.replace("first", "second"))
    assert loaded() == ["second", "one", "True"]
    (tmp_path / "helper.py").write_text("LABEL = 'another'")
    assert loaded() == ["second", "another", "True"]


@pytest.mark.parametrize("config", ['{"lr": 0.1}', '{"model_type": "bert"}', "[]", "not JSON"])
def test_a_config_json_does_not_make_a_folder_an_ast(tmp_path, config):
    (tmp_path / "config.json").write_text(config)
    with pytest.raises(audiotk.AudiotkError, match=r"holds no model\.onnx"):
        audiotk.load(tmp_path)
    stored = ROOT / "tests" / "stored" / "format-1" / "tagger"
    shutil.copy(stored / "model.onnx", tmp_path)
    assert audiotk.load(tmp_path).labels == audiotk.load(stored).labels
