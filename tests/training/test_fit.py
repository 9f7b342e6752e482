from dataclasses import replace

import numpy as np
import pytest
import torch

import audiotk
from audiotk.data.splits import make_splits
from audiotk.recipes.training import TrainSettings
from audiotk.tasks import TASKS
from audiotk.training import loop
from audiotk.training.fitting import train_model
from audiotk.training.preparation import Training
from audiotk.training.sampling import _balanced
from audiotk.training.schedules import learning_rate
from audiotk_builtin.objectives.cross_entropy import CrossEntropy
from support import tiny_tagger, write_audio


def clips(count=40, **options):
    return audiotk.create("dataset", "synthetic", clips=count, **{"seconds": 1, **options}).clips()


def same_weights(first, second):
    return all(
        torch.equal(a, b)
        for a, b in zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    )


def test_a_seed_repeats_a_training_and_leaves_the_callers_generator_alone():
    models = [tiny_tagger() for _ in range(3)]
    before = torch.get_rng_state()
    for model, seed in zip(models, (1, 1, 2), strict=True):
        audiotk.fit(
            model, clips(), epochs=2, seed=seed, augmentations=["shift", "mix", "time_mask"]
        )
    assert same_weights(models[0], models[1]) and not same_weights(models[0], models[2])
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    "settings",
    [
        {"pad": "silence", "balance": True, "softmax_weight": 1},
        {"loss": "frame", "accumulate": 2, "batch_size": 4, "clip_gradients": 1},
        {"augmentations": [{"name": "gain", "stage": "waveform"}], "precision": "fp32"},
    ],
)
def test_it_learns_from_clips_of_unequal_length(settings):
    data = clips(60, timed=True) + clips(40, timed=True, seconds=0.6, seed=1)
    model = tiny_tagger()
    history = audiotk.fit(model, data, **{"epochs": 8, "lr": 0.01, "batch_size": 8, **settings})
    assert history[-1]["accuracy"] >= 0.85 and model.clip_seconds == pytest.approx(1, abs=0.02)


def test_lp_trains_at_p_100():
    model = tiny_tagger()
    model.swap_aggregator(audiotk.create("aggregator", "lp", p=100))
    assert audiotk.fit(model, clips(80), epochs=8, lr=0.01, batch_size=8)[-1]["accuracy"] >= 0.85


def test_the_best_epoch_is_kept_and_patience_stops_the_rest(monkeypatch):
    losses, snapshots = iter([3, 1, 2, 2, 0]), []

    def validate(self, examples):
        snapshots.append(self.model.head.classifier.weight.detach().clone())
        return {"loss": next(losses)}

    monkeypatch.setattr(CrossEntropy, "validate", validate)
    model = tiny_tagger()
    history = audiotk.fit(model, clips(), epochs=9, patience=2)
    assert [figures.get("kept") for figures in history] == [None, 1, None, None]
    assert torch.equal(model.head.classifier.weight, snapshots[1]) and not torch.equal(
        snapshots[1], snapshots[3]
    )


def test_a_resumed_training_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    step = loop.Trainer.step

    def train(model, checkpoint):
        settings = TrainSettings(epochs=4)
        training = Training(TASKS["tagging"], make_splits(clips(), 0.2), settings, 0, ["mix"])
        return train_model(model, training, "cpu", checkpoint)

    def interrupted(self, groups, batches, epochs_done):
        if epochs_done > 2:
            raise KeyboardInterrupt
        return step(self, groups, batches, epochs_done)

    unbroken, resumed = tiny_tagger(), tiny_tagger()
    expected = train(unbroken, None)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.Trainer, "step", interrupted)
        train(tiny_tagger(), tmp_path / "checkpoint.pt")
    assert (tmp_path / "checkpoint.pt").exists()
    assert train(resumed, tmp_path / "checkpoint.pt") == expected and same_weights(
        unbroken, resumed
    )


def test_test_clips_are_never_read(tmp_path):
    missing = audiotk.AudioFile(tmp_path / "absent.wav")
    (tmp_path / "absent.wav").write_text("not audio")
    data = [replace(clip, audio=missing) if clip.split == "test" else clip for clip in clips()]
    assert len(audiotk.fit(tiny_tagger(), data, epochs=1)) == 1


def test_all_bad_files_are_named_before_training(tmp_path):
    for name in "abcdef":
        write_audio(tmp_path / "beep" / f"{name}.wav")
    for name in "bcde":
        (tmp_path / "beep" / f"{name}.wav").write_text(f"not audio {name}")
    with pytest.raises(audiotk.AudiotkError, match="4 faults"):
        audiotk.fit(tiny_tagger(), tmp_path, validation=0.4)


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        (["beep"], {}, "labels that the model lacks"),
        (None, {"epocs": 1}, "Did you mean 'epochs'"),
        (None, {"select": "event_f1_macro"}, "validation clips have no time-stamped"),
        (None, {"select": "f1_marco"}, "Did you mean 'f1_macro'"),
        (None, {"lr": 1e30, "schedule": "constant", "batch_size": 2}, "diverged"),
        (None, {"loss": "frame"}, "time-stamped labels"),
    ],
)
def test_mistakes_name_their_cause(labels, settings, message):
    with pytest.raises(audiotk.AudiotkError, match=message):
        audiotk.fit(tiny_tagger(labels) if labels else tiny_tagger(), clips(), **settings)


def test_schedules():
    def rate(schedule, epochs_done):
        return learning_rate(TrainSettings(lr=1, schedule=schedule), epochs_done, 100)

    assert [rate("cosine", k) for k in (0, 0.9, 50)] == pytest.approx([1, 1, 0.5])
    assert [rate("ramp", k) for k in (0, 25, 50, 99)] == pytest.approx(
        [np.exp(-5), np.exp(-1.25), 1, 1]
    )
    assert [rate("one_cycle", k) for k in (0, 15, 100)] == pytest.approx([0.04, 1, 0])


def test_balancing_goes_with_the_square_root_of_a_class_size():
    targets = np.eye(2, dtype=bool)[[0] * 900 + [1] * 100]
    assert targets[_balanced(targets, np.random.default_rng(0))].sum(0) == pytest.approx(
        [750, 250], abs=1
    )


def test_a_module_with_an_lr_factor_takes_smaller_steps():
    model = tiny_tagger()
    model.encoder.lr_factor = 0.25
    before = [weights.detach().clone() for weights in model.parameters()]
    settings = {"lr": 0.01, "schedule": "constant", "weight_decay": 0, "validation": 0}
    audiotk.fit(model, clips(8), epochs=1, batch_size=8, **settings)
    steps = {True: [], False: []}
    for (name, weights), old in zip(model.named_parameters(), before, strict=True):
        steps[name.startswith("encoder.")].append((weights - old).abs().max().item())
    # Adam's first step is as long as the rate.
    assert (max(steps[True]), max(steps[False])) == pytest.approx((0.0025, 0.01), rel=0.01)
