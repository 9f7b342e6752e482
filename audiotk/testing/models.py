"""Checks on the parts of a model."""

import json

import safetensors.torch
import torch
from torch import Tensor

from audiotk import registry
from audiotk.data.captions import EOS
from audiotk.detection.frames import frame_output_names
from audiotk.export.graph import trace
from audiotk.export.verify import difference_between, probe_audio, verify
from audiotk.models.base import AudioModel
from audiotk.models.captioner import Captioner
from audiotk.models.interfaces import Decoder
from audiotk.testing.hosts import LABELS, expect, host

_TOLERANCE = 2e-4


def _audio(model: AudioModel, *, clips: int, seconds: float) -> Tensor:
    samples = round(seconds * model.encoder.sample_rate)
    return torch.from_numpy(probe_audio(clips, samples))


def _run(model: AudioModel, waveform: Tensor, lengths: Tensor | None = None) -> dict[str, Tensor]:
    with torch.no_grad():
        return model(waveform, lengths)


def _expect_same(
    alone: dict[str, Tensor], together: dict[str, Tensor], *, row: int, cause: str
) -> None:
    """The outputs of a batch of one clip are those at `row` of another batch."""
    for name, outputs in alone.items():
        wanted = outputs[0]
        got = together[name][row]
        if name in frame_output_names(alone):
            got = got[: len(wanted)]  # without the padding's frames
        expect(got.shape == wanted.shape, f"{cause} changes the shape of {name}")
        difference = difference_between(wanted.numpy(), got.numpy())
        expect(difference <= _TOLERANCE, f"{cause} changes {name} by {difference:.2g}")


def shapes(kind: str, spec: registry.Spec) -> None:
    """The width and frame step are as stated, and scores are probabilities of the right shape."""
    model = host(kind, spec)
    encoder = model.encoder
    waveform = _audio(model, clips=2, seconds=3)
    samples = waveform.shape[1]
    with torch.no_grad():
        features, lengths = encoder(waveform, torch.full((2,), samples))
    width = encoder.width + (encoder.detail.width if encoder.detail else 0)
    expect(
        len(features) == 2 and features.shape[2:] == (width,),
        f"features are {tuple(features.shape)}, not [2, T, {width}]",
    )
    frames = features.shape[1]
    reported = lengths.tolist()
    expect(reported == [frames, frames], f"{frames} frames are reported as {reported}")
    promised = samples / encoder.frame_hop
    expect(abs(frames - promised) <= 2, f"frame_hop promises {promised:.0f} frames, not {frames}")

    outputs = _run(model, waveform)
    classes = len(model.info().labels or ())
    if "clip_scores" in outputs:
        _expect_scores(outputs["clip_scores"], "clip_scores", shape=(2, classes))
    if "frame_scores" in outputs:
        scored_frames = frames * encoder.subframes
        _expect_scores(outputs["frame_scores"], "frame_scores", shape=(2, scored_frames, classes))
    if "tokens" in outputs:
        _expect_captions(outputs["tokens"], clips=2)


def _expect_scores(scores: Tensor, name: str, shape: tuple[int, ...]) -> None:
    expect(scores.shape == shape, f"{name} are {tuple(scores.shape)}, not {shape}")
    is_probability = (scores >= 0) & (scores <= 1 + 1e-6)
    expect(is_probability.all(), f"{name} are not between 0 and 1")


def _expect_captions(tokens: Tensor, clips: int) -> None:
    has_shape = tokens.dim() == 2 and len(tokens) == clips
    expect(has_shape and tokens.dtype == torch.long, "captions are not [B, n, steps]")
    has_ended = (tokens == EOS).cummax(1).values
    expect((tokens[has_ended] == EOS).all(), "captions are not padded with <eos>")


def forcing(kind: str, spec: registry.Spec) -> None:
    """`force` gives what `step` gives, and those are log-probabilities."""
    model = host(kind, spec)
    assert isinstance(model, Captioner)
    features = torch.randn(2, 5, model.encoder.width)
    memory, state = model.decoder.prepare(features, torch.ones(2, 5, dtype=torch.bool))
    tokens = model.encode_captions(["a b c", "c a"])[0]
    use_prediction = [False, False, True, False]
    # The base class's `force` calls `step`, whatever the decoder has put in its place.
    stepped = Decoder.force(model.decoder, tokens, state, memory, use_prediction)
    log_totals = stepped.logsumexp(2)
    expect(log_totals.abs().max() < _TOLERANCE, "a step's outputs are not log-probabilities")
    forced = model.decoder.force(tokens, state, memory, use_prediction)
    expect(torch.allclose(forced, stepped, atol=_TOLERANCE), "`force` differs from `step`")
    if model.decoder.shares_memory:
        twice = tuple(part.repeat_interleave(2, 0) for part in state)
        shared = Decoder.force(
            model.decoder, tokens.repeat_interleave(2, 0), twice, memory, use_prediction
        )
        is_same = torch.allclose(shared, stepped.repeat_interleave(2, 0), atol=_TOLERANCE)
        expect(is_same, "`step` differs when two captions share a clip's memory")


def padding(kind: str, spec: registry.Spec) -> None:
    """Padding filled with noise changes nothing."""
    model = host(kind, spec)
    waveforms = _audio(model, clips=3, seconds=2)
    samples = waveforms.shape[1]
    lengths = (torch.tensor([0.617, 0.35, 0.002]) * samples).long()
    for waveform, length in zip(waveforms, lengths.tolist(), strict=True):
        waveform[length:] = torch.randn(samples - length)
        padded = _run(model, waveform[None], torch.tensor([length]))
        alone = _run(model, waveform[None, :length])
        _expect_same(alone, padded, row=0, cause="padding")


def batch(kind: str, spec: registry.Spec) -> None:
    """A clip's neighbours in the batch change nothing."""
    model = host(kind, spec)
    gains = torch.tensor([[5], [0.5], [0.01]])
    waveforms = _audio(model, clips=3, seconds=1.1) * gains
    together = _run(model, waveforms)
    for row in (1, 2):
        alone = _run(model, waveforms[row : row + 1])
        _expect_same(alone, together, row=row, cause="another clip in the batch")


def finite(kind: str, spec: registry.Spec) -> None:
    """Values and gradients are finite on silence, on one frame, and beside padding."""
    model = host(kind, spec).train()
    rate = model.encoder.sample_rate
    cases = {
        "silence": (torch.zeros(2, rate), None),
        "one frame": (torch.full((1, 1), 0.1), None),
        "a padded batch": (_audio(model, clips=2, seconds=1), torch.tensor([rate, 1])),
    }
    for case, (waveform, lengths) in cases.items():
        model.zero_grad()
        outputs = model(waveform, lengths).values()
        floats = [output for output in outputs if output.is_floating_point()]
        expect(_are_finite(*floats), f"values are not finite on {case}")
        total = torch.stack([output.sum() for output in floats]).sum()
        total.backward()
        gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
        expect(_are_finite(*gradients), f"gradients are not finite on {case}")


def _are_finite(*tensors: Tensor) -> bool:
    return all(tensor.isfinite().all() for tensor in tensors)


def extremes(kind: str, spec: registry.Spec) -> None:
    """Values and gradients are finite on scores of 0 and 1, and with the first frame masked."""
    width = 4
    aggregator = registry.build(kind, spec)
    aggregator.build(width, len(LABELS))
    scores = torch.tensor([[[0.0, 1, 0], [0, 1, 1], [0, 1, 0]]], requires_grad=True)
    for mask in ([True, True, True], [False, True, False]):
        features = torch.randn(1, len(mask), width)
        pooled = aggregator(scores, torch.tensor([mask]), features)
        (gradient,) = torch.autograd.grad(pooled.sum(), scores)
        expect(_are_finite(pooled, gradient), "scores of 0 or 1 give NaN or infinity")


def save_load(kind: str, spec: registry.Spec) -> None:
    """The options and the weights are enough to make the same model again."""
    model = host(kind, spec)
    saved_spec = json.dumps(model.info().components[kind])
    weights = {key: value.contiguous().clone() for key, value in model.state_dict().items()}
    saved_weights = safetensors.torch.save(weights)
    loaded = host(kind, json.loads(saved_spec))
    loaded.load_state_dict(safetensors.torch.load(saved_weights))
    waveform = _audio(model, clips=1, seconds=1)
    _expect_same(_run(model, waveform), _run(loaded, waveform), row=0, cause="saving and loading")


def onnx(kind: str, spec: registry.Spec) -> None:
    """The export agrees with PyTorch at other lengths and batch sizes."""
    model = host(kind, spec)
    verify(model, trace(model).SerializeToString())
