"""What `audiotk train` and the scanning commands do when nothing is named."""

import pytest
import torch

import audiotk
from audiotk import defaults
from audiotk.inference.recording import run_recordings
from audiotk.recipes.reading import read_recipe, shipped_recipes
from audiotk.testing import models as model_checks
from support import SHARED, TINY_CNN, cli, needs_shared, tone, write_audio

CLIPS = audiotk.create("dataset", "synthetic", clips=60, seconds=1, timed=True).clips()
LABELS = ["beep", "chirp", "hiss", "hum", "siren"]


@pytest.mark.parametrize(
    ("command", "model"), [("tag", "mn10"), ("embed", "mn10"), ("detect", "frame_mn10")]
)
def test_the_default_models(command, model):
    assert defaults.model_for(command) == model and f"default: {model}" in " ".join(
        cli(command, "--help").stdout.split()
    )


def test_the_starter_and_the_quickstarts_need_no_download():
    for name in ("starter", "quickstart", "quickstart-caption"):
        encoder = read_recipe(shipped_recipes()[name])["model"]["encoder"]
        assert audiotk.registry.name_in("encoder", encoder) == "cnn"


@pytest.mark.parametrize("loss", ["clip", "frame"])
def test_the_twin_head_tags_whichever_loss_trains_it(loss):
    torch.manual_seed(0)
    model = audiotk.Tagger(
        audiotk.registry.build("encoder", TINY_CNN), audiotk.create("head", "twin"), LABELS
    )
    history = audiotk.fit(model, CLIPS, epochs=15, lr=0.01, batch_size=8, loss=loss)
    assert history[-1]["f1_micro"] > 0.8 and model.head.clip_classifier.weight.any()


@pytest.mark.parametrize("check", ["padding", "batch", "finite"])
@pytest.mark.parametrize(
    "encoder", [TINY_CNN, {"name": "mn04", "pretrained": False, "levelled": True, "depths": [4]}]
)
def test_its_short_frames_keep_the_contract(encoder, check, monkeypatch):
    """The contract's own host has no spectrogram to share."""
    torch.manual_seed(0)
    head = audiotk.create("head", "twin", frame_step=0.02)
    model = audiotk.Tagger(audiotk.registry.build("encoder", encoder), head, LABELS).eval()
    assert model.frame_step == 0.02 < model.encoder.frame_step
    for weights in head.parameters():  # some start at zero, and would hide a leak
        torch.nn.init.normal_(weights, std=0.05)
    monkeypatch.setattr(model_checks, "host", lambda kind, spec: model)
    getattr(model_checks, check)("head", "twin")


@pytest.mark.parametrize(("frame_step", "overlap"), [(0.01, 0.64), (0.04, 2), (None, 2)])
def test_short_frames_need_less_overlap_between_windows(frame_step, overlap):
    head = audiotk.create("head", "twin", frame_step=frame_step)
    model = audiotk.Tagger(audiotk.registry.build("encoder", TINY_CNN), head, LABELS)
    model.clip_seconds = 10
    runtime = audiotk.load(model).runtime
    (recording,) = run_recordings(runtime, [tone(30)], 16000, ["frame_scores"])
    assert recording.windowing.overlap == overlap * runtime.info.sample_rate


def test_its_clip_classifier_has_no_say_until_it_has_learned():
    head = audiotk.create("head", "twin", aggregator="max")
    head.build(4, 3)
    output = head.eval()(torch.randn(2, 5, 4) * 100, torch.ones(2, 5, dtype=torch.bool))
    torch.testing.assert_close(output.clip_scores, output.frame_scores.amax(1))


@needs_shared
@pytest.mark.usefixtures("no_export")
def test_a_local_checkpoint_is_all_that_train_needs(tmp_path):
    for folder in sorted((SHARED / "data" / "esc10").glob("00[129]*")):
        for file in sorted(folder.iterdir())[::3]:
            write_audio(
                tmp_path / "sounds" / folder.name / f"{file.stem}.wav",
                audiotk.read_audio(file, 16000),
            )
    weights = {"model.encoder.weights": SHARED / "weights" / "mn04_as.pt", "train.epochs": 30}
    assert (
        audiotk.train(tmp_path / "sounds", weights, out=tmp_path / "run").metrics["accuracy"] == 1
    )
