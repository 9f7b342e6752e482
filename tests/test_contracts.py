"""Every registered component keeps its contract, and each check catches a component that does not."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch

import audiotk
from audiotk import registry, testing
from audiotk.models.padding import masked_mean
from audiotk_builtin.decoders.attention_lstm import AttentionLstm
from audiotk_builtin.detectors.hysteresis import Hysteresis
from audiotk_builtin.encoders import crnn, panns
from support import SHARED, cli, torchaudio_or_skip

OPTIONS = {
    "manifest": {"path": SHARED / "data" / "esc50" / "clips.csv"},
    "soundscapes": {"train": 10},
    "mn04": {"frozen": False, "depths": [7, 3]},
    "frame_mn10": {"depths": [1, 4]},
    "esc50": {"path": SHARED / "data" / "esc50" / "clips.csv"},
    "audiocaps": {"path": "not-here"},
    "esc10": {"path": SHARED / "data" / "esc10"},
}
# These share every layer with `cnn14_att`, which takes the slow checks for all. test_panns.py exports each.
LARGE_TWINS = {"cnn14", "cnn14_16k", "cnn14_max", "cnn10"}
LARGE_TWINS |= {"mn10", "mn20"}  # as `mn04` does for these
VARIANTS = [
    ("encoder", {"name": "mn04", "depths": [3, 6, 7], "frames_of": 6, "levelled": True}),
    ("decoder", {"name": "attention_lstm", "positions": 3}),
    ("aggregator", {"name": "lp", "p": [1, 5, 100], "learned": True}),
    ("augmentation", {"name": "mix", "labels": "union", "stage": "waveform", "probability": 1}),
    ("augmentation", {"name": "shift", "stretch": 0.3}),
]
# test_huggingface.py checks each of that encoder's families, on small models of its own.
SPECS = [
    (kind, {"name": name, **(OPTIONS.get(name, {}) if kind != "pretrained" else {})})
    for kind in registry.KINDS
    for name in audiotk.names(kind)
    if name != "huggingface"
]
CASES = [
    pytest.param(kind, spec, check, id=f"{kind}-{spec['name']}-{check}")
    for kind, spec in SPECS + VARIANTS
    for check in testing.check_names(kind)
    if not (spec["name"] in LARGE_TWINS and check in ("onnx", "finite", "save_load"))
]


@pytest.fixture(autouse=True)
def narrow_cnn14(monkeypatch):
    """Its 80 million weights take seconds to make. test_panns.py checks it at full width."""
    monkeypatch.setattr(panns.Panns, "channels", (8, 8, 16, 16, 32, 32))


@pytest.mark.parametrize(("kind", "spec", "check"), CASES)
def test_contract(kind, spec, check):
    if spec["name"] == "torchaudio":
        torchaudio_or_skip()
    testing.run_check(kind, spec, check)


def aggregator(pool):
    return type(
        "Faulty",
        (audiotk.Aggregator,),
        {"forward": lambda self, s, m, f: pool(s, m), "__init__": _init},
    )


def _init(self):
    torch.nn.Module.__init__(self)


class Forgetful(audiotk.Aggregator):
    def __init__(self):
        super().__init__()
        self.scale = float(torch.rand(()))

    def forward(self, scores, mask, features):
        return masked_mean(scores, mask) * self.scale


def augmentation(change):
    return type(
        "Faulty",
        (audiotk.Augmentation,),
        {"stage": "spectrum", "__call__": lambda self, b: change(b)},
    )


class Source:
    def __init__(self, load):
        self.load = load

    def fingerprint(self):
        return "fixed"


def dataset(names=("a", "b"), load=lambda rate: np.zeros(rate, np.float32)):
    clips = [audiotk.Clip(name, Source(load), ("x",)) for name in names]
    return type("Faulty", (audiotk.Dataset,), {"clips": lambda self: clips})


class Impatient(AttentionLstm):
    def force(self, tokens, state, memory, own):
        return super().force(tokens, state, memory, [False] * len(own))


def file_format(write=lambda stream: stream.write("x"), read=lambda file: None):
    members = {
        "write": lambda self, results, stream, scan: write(stream),
        "read": lambda self, file: read(file),
    }
    return type(
        "Faulty", (audiotk.Format,), {"tasks": ("detect",), "label_suffixes": (".txt",), **members}
    )


def detector(**members):
    return type("Faulty", (Hysteresis,), members)


def events_at_the_end(self, pieces):
    yield from Hysteresis.events(self, [audiotk.FramePiece.joined(pieces)])


def fit_outside_the_state(self, clips):
    self.labels = self.labels[::-1]


def objective(loss, **members):
    return type(
        "Faulty",
        (audiotk.Objective,),
        {"loss": lambda self, batch: loss(self.outputs(batch)), **members},
    )


def metric(score):
    return type(
        "Faulty",
        (audiotk.Metric,),
        {"compares": "tags", "__call__": lambda self, r, w: score(r, w)},
    )


FAULTS = [
    ("detector", "finds_events", detector(events=lambda self, pieces: iter(()))),
    ("detector", "streams", detector(events=events_at_the_end)),
    (
        "detector",
        "sweeps",
        detector(sweep=lambda self, clip, t: Hysteresis.sweep(self, clip, t / 2)),
    ),
    ("detector", "restores", detector(fit=fit_outside_the_state)),
    ("objective", "trains", objective(lambda outputs: outputs["clip_scores"].detach().mean())),
    ("objective", "ignores_padding", objective(lambda outputs: outputs["frame_scores"].mean())),
    (
        "objective",
        "validates",
        objective(lambda outputs: outputs["clip_scores"].mean(), figures=("margin",)),
    ),
    ("metric", "prefers_right", metric(lambda r, w: w @ np.abs(r.scores - r.truth).mean(1) / 6)),
    ("metric", "follows_weights", metric(lambda r, w: np.full(len(w), r.scores[r.truth].mean()))),
    ("format", "writes", file_format(write=lambda stream: None)),
    ("format", "reads_back", file_format()),
    ("format", "declines", file_format(read=lambda file: {})),
    ("decoder", "forcing", Impatient),
    ("aggregator", "shapes", aggregator(lambda s, m: (s * m[..., None]).sum(1))),
    ("aggregator", "padding", aggregator(lambda s, m: s.mean(1))),
    ("aggregator", "batch", aggregator(lambda s, m: masked_mean(s, m) / s.max())),
    ("aggregator", "finite", aggregator(lambda s, m: (masked_mean(s, m) - s[:, 0]).abs().sqrt())),
    ("aggregator", "extremes", aggregator(lambda s, m: masked_mean(s**10, m) ** 0.1)),
    ("aggregator", "save_load", Forgetful),
    (
        "aggregator",
        "onnx",
        aggregator(lambda s, m: masked_mean(s, m) / (1 + torch.compiler.is_exporting())),
    ),
    ("augmentation", "shapes", augmentation(lambda b: replace(b, lengths=b.lengths + 1))),
    ("augmentation", "padding", augmentation(lambda b: replace(b, values=b.values.roll(5, 1)))),
    (
        "augmentation",
        "finite",
        augmentation(lambda b: replace(b, values=b.values / b.values.max())),
    ),
    (
        "augmentation",
        "repeatable",
        augmentation(lambda b: replace(b, values=b.values * random.random())),
    ),
    ("augmentation", "leaves_input", augmentation(lambda b: replace(b, values=b.values.mul_(2)))),
    ("dataset", "clips", dataset(names=("a", "a"))),
    (
        "dataset",
        "repeatable",
        dataset(load=lambda rate: np.random.default_rng().random(rate, np.float32)),
    ),
    ("dataset", "audio", dataset(load=lambda rate: np.zeros(100, np.float32))),
]


@pytest.mark.parametrize(
    ("kind", "check", "faulty"), FAULTS, ids=[f"{kind}-{check}" for kind, check, _ in FAULTS]
)
def test_a_check_catches_its_fault(kind, check, faulty, fresh_registry):
    audiotk.register(kind, "faulty", faulty)
    with pytest.raises(
        (AssertionError, audiotk.AudiotkError),
        match=r"chang|differs|finite|NaN|not|same|other|leaks|ignores|takes|until",
    ):
        testing.run_check(kind, "faulty", check)


@pytest.mark.parametrize(("module", "name"), [(crnn, "crnn"), (panns, "cnn14")])
def test_a_leak_shows_through_many_untrained_layers(module, name, monkeypatch):
    monkeypatch.setattr(module, "zero_padding", lambda x, lengths: x)
    with pytest.raises(AssertionError, match="padding changes"):
        testing.run_check("encoder", name, "padding")


def test_every_check_has_a_fault_that_shows_it_works():
    checks = {
        check
        for kind in registry.KINDS
        if audiotk.names(kind)
        for check in testing.check_names(kind)
    }
    assert checks == {check for _, check, _ in FAULTS}


def test_the_command_names_the_failed_check(fresh_registry):
    audiotk.register("aggregator", "leaky", aggregator(lambda s, m: s.mean(1)))
    result = cli("check", "aggregator", "leaky")
    assert result.exit_code == 1
    assert "FAILED  padding" in result.stdout and "passed  batch" in result.stdout
