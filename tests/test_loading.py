"""Pretrained names: download, conversion and cache, against a loopback server and a small random CNN6."""

import functools
import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import audiotk
from audiotk import download
from audiotk.files import cache_folder
from audiotk_builtin.encoders import panns, panns_weights
from audiotk_builtin.heads.pooled import Pooled
from support import QuietHandler, cli, python, serving, tone, write_audio


@functools.cache
def their_weights():
    torch.manual_seed(0)
    ours = audiotk.Tagger(panns.Cnn6(), Pooled(), list(map(str, range(527)))).state_dict()
    return {
        panns_weights._their_key(key, has_attention=False): value for key, value in ours.items()
    }


@pytest.fixture
def zenodo(tmp_path, monkeypatch):
    """The checkpoint is served as the 16 kHz one is stored: with NumPy values beside the weights."""
    monkeypatch.setenv("AUDIOTK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    file = tmp_path / panns.Cnn6.checkpoint.file
    torch.save(
        {"model": their_weights(), "sampler": {"indexes": np.arange(9), "at": np.float64(1)}}, file
    )
    checkpoint = panns.Cnn6.checkpoint._replace(md5=hashlib.md5(file.read_bytes()).hexdigest())
    monkeypatch.setattr(panns.Cnn6, "checkpoint", checkpoint)

    class Flaky(QuietHandler):
        def copyfile(self, source, target):
            fault = self.server.faults.pop() if self.server.faults else None
            content = source.read()
            target.write({"cut": content[:1000], "corrupt": content[::-1], None: content}[fault])

    with serving(tmp_path, Flaky) as server:
        server.faults, server.file = [], file
        monkeypatch.setattr(panns_weights, "RECORD", server.url)
        yield server


def damage(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"damaged!")


def test_first_use_converts_and_later_uses_need_no_torch_and_mend_the_cache(zenodo, tmp_path):
    clip = write_audio(tmp_path / "a.wav", tone(1))
    expected = audiotk.load("cnn6").tag(clip)
    assert len(expected) == 527 and "Speech" in expected
    python(
        "import sys, audiotk; audiotk.load('cnn6').tag(sys.argv[1]); assert 'torch' not in sys.modules",
        clip,
    )
    damage(next(cache_folder("prepared").glob("*/*.weights")))
    assert audiotk.load("cnn6").tag(clip) == expected
    damage(next(cache_folder("models").glob("*.onnx")))
    assert audiotk.load("cnn6").tag(clip) == expected and len(zenodo.requests) == 1
    result = cli("detect", clip, "--model", "cnn6")
    assert result.exit_code == 1 and "has no frame scores" in result.stderr


def test_a_cut_or_corrupt_download_is_tried_again_and_a_damaged_one_replaced(zenodo):
    zenodo.faults = ["cut", "corrupt"]
    path = panns.Cnn6.checkpoint.fetch()
    assert len(zenodo.requests) == 3 and path.read_bytes() == zenodo.file.read_bytes()
    damage(path)
    assert panns.Cnn6.checkpoint.fetch().read_bytes() == zenodo.file.read_bytes()


def test_two_users_at_once_download_once(zenodo):
    with ThreadPoolExecutor(2) as pool:
        paths = list(pool.map(lambda _: panns.Cnn6.checkpoint.fetch(), range(2)))
    assert paths[0] == paths[1] and len(zenodo.requests) == 1


def test_a_failed_download_gives_the_url_and_the_place(zenodo):
    zenodo.faults = ["corrupt"] * (download.RETRIES + 1)
    with pytest.raises(audiotk.AudiotkError, match="checksum is wrong") as error:
        audiotk.load("cnn6")
    assert f"{zenodo.url}/Cnn6_mAP%3D0.343.pth" in str(error.value)
    assert (
        str(panns.Cnn6.checkpoint.path()) in str(error.value)
        and not panns.Cnn6.checkpoint.path().exists()
    )


@pytest.mark.usefixtures("no_export")
def test_where_torch_cannot_export_a_name_runs_on_pytorch(zenodo, caplog):
    assert len(audiotk.load("cnn6", weights=zenodo.file).embed(tone(1), 16000)) == 512
    assert "Using the PyTorch weights" in caplog.text and not zenodo.requests


def test_wrong_keys_are_refused_by_name(tmp_path):
    weights = dict(their_weights(), extra=torch.zeros(1), **{"fc1.bias": torch.zeros(3)})
    del weights["conv_block2.bn1.bias"]
    torch.save({"model": weights}, tmp_path / "w.pth")
    with pytest.raises(audiotk.AudiotkError) as error:
        audiotk.load_torch("cnn6", weights=tmp_path / "w.pth")
    for problem in (
        "missing: conv_block2.bn1.bias",
        "unexpected: extra",
        "fc1.bias has the shape (3,)",
    ):
        assert problem in str(error.value)


def test_pickled_code_is_not_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": Payload()}, tmp_path / "w.pth")
    with pytest.raises(audiotk.AudiotkError, match="more than weights"):
        audiotk.load_torch("cnn6", weights=tmp_path / "w.pth")
    assert not (tmp_path / "ran").exists()


def test_the_encoder_starts_from_the_checkpoint_and_a_saved_model_does_not_need_it(
    zenodo, tmp_path
):
    encoder = audiotk.create("encoder", "cnn6", weights=zenodo.file)
    assert torch.equal(
        encoder.blocks[1].convs[0].weight.transpose(2, 3),
        their_weights()["conv_block2.conv1.weight"],
    )
    assert (
        not encoder.train().training
        and audiotk.create("encoder", "cnn6", frozen=False).train().training
    )
    audiotk.save_model(audiotk.Tagger(encoder, Pooled(), ["a"]), tmp_path / "m.safetensors")
    zenodo.file.unlink()
    assert audiotk.load_torch(tmp_path / "m.safetensors").encoder.frozen
    assert str(tmp_path).encode() not in (tmp_path / "m.safetensors").read_bytes()
