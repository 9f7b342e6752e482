import json

import numpy as np
import onnx
import pytest
import torch

import audiotk
from audiotk.export import graph
from audiotk.inference.graphs import clears_padding
from audiotk.inference.ort import plain_session
from audiotk.models.padding import zero_padding
from support import ROOT, tiny_tagger


def test_plain_onnxruntime_needs_only_the_waveform(quickstart):
    path = quickstart.folder / "model.onnx"
    session = plain_session(path.read_bytes())
    info = json.loads(session.get_modelmeta().custom_metadata_map["audiotk"])
    assert (info["format_version"], info["sample_rate"], len(info["labels"])) == (2, 16000, 5)
    assert [node.name for node in session.get_inputs()] == ["waveform"]
    waveform = np.random.default_rng(0).normal(0, 0.1, (5, 123_457)).astype(np.float32)
    expected = audiotk.load_torch(quickstart)(torch.from_numpy(waveform))
    for name in ("clip_scores", "frame_scores", "embedding"):
        np.testing.assert_allclose(
            session.run([name], {"waveform": waveform})[0], expected[name].detach(), atol=1e-4
        )


def test_silence_scores_as_it_does_in_pytorch(quickstart):
    silence = np.zeros(16000)
    expected = audiotk.load(quickstart.folder / "model.safetensors").tag(silence, 16000)
    assert audiotk.load(quickstart).tag(silence, 16000) == pytest.approx(expected, abs=1e-4)


def test_a_model_that_gives_nan_gives_no_score():
    model = tiny_tagger()
    model.head.classifier.bias.data.fill_(np.nan)
    with pytest.raises(audiotk.AudioError, match="gives NaN"):
        audiotk.load(model).tag(np.zeros(999), 16000)


def test_the_file_holds_no_path_of_the_machine_that_made_it(quickstart):
    content = (quickstart.folder / "model.onnx").read_bytes()
    assert str(ROOT).encode() not in content and b"site-packages" not in content


def test_a_graph_that_disagrees_is_not_kept(tmp_path):
    model = tiny_tagger()
    model.aggregator.forward = lambda scores, mask, features: (
        scores[:, 0] / (1 + torch.compiler.is_exporting())
    )
    (tmp_path / "m.onnx").write_text("the earlier export")
    with pytest.raises(audiotk.AudiotkError, match="`clip_scores` differs"):
        audiotk.export_onnx(model, tmp_path / "m.onnx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the earlier export"]
    assert model.training


class Strips(audiotk.Encoder):
    """Masks the batch's padding, and then padding that it has added itself."""

    sample_rate = 1000
    width = 100
    frame_hop = 100

    def forward(self, waveform, lengths):
        longer = torch.nn.functional.pad(zero_padding(waveform, lengths), (0, 100), value=1)
        return zero_padding(longer, lengths).unfold(1, 100, 100), lengths // 100 + 1


def strips_tagger():
    return audiotk.Tagger(Strips(), audiotk.create("aggregator", "mean"), ["a"])


def test_inference_drops_only_the_masks_that_equal_lengths_do_not_need(tmp_path):
    model = strips_tagger()
    audiotk.export_onnx(model, tmp_path / "m.onnx")
    exported = onnx.load(tmp_path / "m.onnx").graph
    assert sum(map(clears_padding, exported.node)) == 1
    assert [output.name for output in exported.output] == list(model(torch.zeros(1, 100)))
    clip = np.linspace(-1, 1, 250)
    expected = audiotk.load(model).embed(clip, 1000)
    np.testing.assert_allclose(
        audiotk.load(tmp_path / "m.onnx").embed(clip, 1000), expected, atol=1e-6
    )


def test_a_model_too_large_for_one_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(graph, "MAX_WEIGHT_BYTES", 399)  # its classifier has 100 weights
    with pytest.raises(audiotk.AudiotkError, match="must stay under 2 GB"):
        audiotk.export_onnx(strips_tagger(), tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())
