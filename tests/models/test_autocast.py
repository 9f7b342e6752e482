"""Models under a caller's autocast, and the training's own mixed precision."""

from unittest.mock import MagicMock

import pytest
import torch

import audiotk
from audiotk import registry
from audiotk.models.layers import BiRnn
from audiotk.recipes.training import TrainSettings
from audiotk.training.loop import Trainer
from audiotk.training.stages import StagedEncoder
from audiotk_builtin.objectives.cross_entropy import CrossEntropy
from support import TINY_CNN, tiny_tagger

ENCODERS = [
    TINY_CNN,
    "crnn",
    {"name": "pyramidal_bilstm", "hidden": 8},
    {"name": "cnn6", "pretrained": False},
]


def assert_silence_is_as_in_fp32(model):
    silence = torch.zeros(2, model.encoder.sample_rate // 2)
    lengths = torch.tensor([silence.shape[1], silence.shape[1] // 2])
    with torch.no_grad():
        expected = model.eval()(silence, lengths)
        with torch.autocast("cpu", torch.float16):
            found = model(silence, lengths)
    for name, value in found.items():
        assert value.isfinite().all(), name
    name = "clip_scores" if model.labels else "caption_score"
    torch.testing.assert_close(found[name].float(), expected[name], atol=0.02, rtol=0.02)


@pytest.mark.parametrize("encoder", ENCODERS, ids=["cnn", "crnn", "pyramidal", "cnn6"])
def test_silence_through_each_encoder(encoder):
    torch.manual_seed(0)
    pooling = audiotk.create("aggregator", "linear_softmax")
    assert_silence_is_as_in_fp32(
        audiotk.Tagger(registry.build("encoder", encoder), pooling, ["a", "b"])
    )


@pytest.mark.parametrize("aggregator", registry.names("aggregator"))
def test_scores_near_zero_through_each_aggregator(aggregator):
    model = tiny_tagger(aggregator=aggregator)
    torch.nn.init.constant_(model.head.classifier.bias, -30)
    assert_silence_is_as_in_fp32(model)


def test_silence_through_a_captioner():
    torch.manual_seed(0)
    decoder = audiotk.create("decoder", "attention_lstm", embedding=8, hidden=8, attention=8)
    vocabulary = audiotk.build_vocabulary(["a beep"])
    assert_silence_is_as_in_fp32(
        audiotk.Captioner(registry.build("encoder", TINY_CNN), decoder, vocabulary)
    )


def test_a_loaded_model_ignores_the_callers_autocast():
    model = audiotk.load(tiny_tagger(), device="cpu")
    expected = model.tag(torch.zeros(8000).numpy(), 16000)
    with torch.autocast("cpu", torch.float16):
        assert model.tag(torch.zeros(8000).numpy(), 16000) == expected


def test_mixed_precision_training_sees_its_own_steps_with_or_without_the_callers_autocast(
    monkeypatch,
):
    monkeypatch.setattr(
        "audiotk.training.preparation.mixed_precision", lambda device: torch.bfloat16
    )
    clips = audiotk.create("dataset", "synthetic", clips=60, seconds=1)
    settings = {"epochs": 8, "lr": 0.02, "batch_size": 8, "device": "cpu"}
    alone = audiotk.fit(tiny_tagger(), clips, **settings)
    with torch.autocast("cpu", torch.float16):
        inside = audiotk.fit(tiny_tagger(), clips, **settings)
    assert inside == alone
    assert alone[-1]["train_loss"] < 0.6 * alone[0]["train_loss"]


@pytest.fixture
def cuda_autocast():
    """The state that `torch.autocast("cuda")` sets where there is a GPU."""
    torch.set_autocast_enabled("cuda", True)
    yield
    torch.set_autocast_enabled("cuda", False)


@pytest.mark.usefixtures("cuda_autocast")
@pytest.mark.parametrize("kind", [torch.nn.GRU, torch.nn.LSTM])
def test_recurrent_layers_are_out_of_cudnns_autocast(kind):
    layer = BiRnn(kind, 4, 4).to("meta")  # as on a GPU, torch's own layers are called
    seen = []
    for half in (layer.ahead, layer.back):
        half.register_forward_pre_hook(
            lambda _, inputs: seen.append((torch.is_autocast_enabled("cuda"), inputs[0].dtype))
        )
    layer(torch.ones(1, 3, 4, dtype=torch.bfloat16, device="meta"), torch.tensor([3]))
    assert seen == [(False, torch.float32)] * 2


@pytest.mark.parametrize(
    ("device", "precision", "scaled"),
    [
        ("cuda", torch.bfloat16, True),
        ("cuda", torch.float16, True),
        ("cuda", None, False),
        ("cpu", torch.bfloat16, False),
    ],
)
def test_the_loss_is_scaled_wherever_a_plugins_recurrent_layer_could_run_in_fp16(
    device, precision, scaled, monkeypatch
):
    monkeypatch.setattr(torch, "GradScaler", lambda device, enabled: enabled)
    model = tiny_tagger()
    objective = CrossEntropy()
    objective.build(model, StagedEncoder(model.encoder, mixed_precision=precision), TrainSettings())
    examples = MagicMock(device=torch.device(device))
    assert Trainer(objective, examples, examples, seed=0).scaler is scaled
