"""The six PANNs against their authors' code, on stand-in weights."""

import numpy as np
import pytest
import torch

import audiotk
from audiotk.export.graph import trace
from audiotk.inference.ort import plain_session
from support import SHARED, golden, golden_clip, needs_shared, stand_in

pytestmark = needs_shared


@pytest.mark.parametrize("name", ["cnn14", "cnn14_16k", "cnn14_att", "cnn14_max", "cnn10", "cnn6"])
def test_pytorch_and_onnx_match_the_authors_alone_and_padded(name, tmp_path):
    torch.save({"iteration": 0, "model": stand_in(name)}, tmp_path / "weights.pth")
    model, expected = audiotk.load_torch(name, weights=tmp_path / "weights.pth"), dict(golden(name))
    (tmp_path / "weights.pth").unlink()
    clip = golden_clip(model.encoder.sample_rate)
    if "log_mel" in expected:
        ours = (
            10
            * model.encoder.spectrum(torch.from_numpy(clip)[None], torch.tensor([len(clip)]))[
                0
            ].log10()
        )
        np.testing.assert_allclose(ours[0], expected.pop("log_mel"), atol=0.01)
    padded = np.random.default_rng(0).uniform(-1, 1, (2, len(clip) + 12_345)).astype(np.float32)
    padded[0, : len(clip)] = clip
    session = plain_session(trace(model).SerializeToString())
    for feed in (
        {"waveform": clip[None]},
        {"waveform": padded, "lengths": np.array([len(clip), 100])},
    ):
        with torch.no_grad():
            eager = model(*map(torch.from_numpy, feed.values()))
        for (key, wanted), exported in zip(
            expected.items(), session.run(list(expected), feed), strict=True
        ):
            for got in (eager[key].numpy(), exported):
                np.testing.assert_allclose(got[0, : len(wanted)], wanted, atol=1e-4, rtol=1e-4)


def test_the_class_names_are_audiosets():
    from audiotk.data.tables import read_table
    from audiotk_builtin.pretrained.panns import audioset_classes

    table = read_table(SHARED / "data" / "audioset" / "class_labels_indices.csv", key="mid")
    assert audioset_classes() == [row["display_name"] for row in table.rows]
