import numpy as np
import pytest
import torch

import audiotk
from audiotk_builtin.pretrained.dcase import from_dcase
from support import golden, golden_clip, needs_shared, stand_in


def baseline(**options):
    encoder = audiotk.create("encoder", "crnn", **options)
    return audiotk.Tagger(encoder, audiotk.create("aggregator", "class_attention"), list("abcdefghij")).eval()


@pytest.mark.parametrize(("year", "parameters", "frames"), [(2019, 214_356, 108), (2020, 1_112_420, 157)])
def test_published_sizes(year, parameters, frames):
    model = baseline(year=year)
    assert sum(parameter.numel() for parameter in model.parameters()) == parameters
    assert model(torch.zeros(1, 10 * model.encoder.sample_rate))["frame_scores"].shape[1] == frames


@needs_shared
def test_matches_the_authors_code():
    model, expected = baseline(), golden("crnn_2020")
    model.load_state_dict(model.state_dict() | from_dcase(stand_in("crnn_2020")))
    waveform = torch.from_numpy(golden_clip(16000))[None]
    with torch.no_grad():
        log_mel = model.encoder.log_mel(*model.encoder.spectrum(waveform, torch.tensor([waveform.shape[1]])))
        outputs = model(waveform)
    np.testing.assert_allclose(log_mel[0], expected["log_mel"], atol=0.01)
    for name in ("frame_scores", "clip_scores"):
        np.testing.assert_allclose(outputs[name][0], expected[name], atol=1e-4)
