import itertools
import re
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from torch.nn.functional import cross_entropy

import audiotk
from audiotk.data.captions import EOS, SOS
from audiotk.inference.graphs import stages
from audiotk.inference.ort import plain_session
from audiotk.recipes.training import TrainSettings
from audiotk.training.examples import Examples
from audiotk.training.stages import StagedEncoder
from audiotk_builtin.encoders.panns_weights import load_panns
from support import golden, golden_clip, needs_shared, stand_in, tiny_tagger, tone

TWELVE = ["<sos>", "<eos>", *"abcdefghij"]
AS_THE_AUTHORS = {"min_length": 0, "allow_special": True}
THEIR_NAMES = {
    r"encoder\.lstm\.": "encoder.pblstm0.blstm.",
    r"encoder\.pblstm(\d)\.blstm\.(\w+)_reverse": r"encoder.rnns.\1.back.\2",
    r"encoder\.pblstm(\d)\.blstm": r"encoder.rnns.\1.ahead",
    r"encoder\.(key|value)_network|fc_(key|value)": r"decoder.\1\2s",
    r"decoder\.lstm1": "decoder.first",
    r"decoder\.lstm2": "decoder.second",
    "query_network": "query",
    "character_prob": "output",
}


def renamed(weights):
    for theirs, ours in THEIR_NAMES.items():
        weights = {re.sub(theirs, ours, key): value for key, value in weights.items()}
    return weights


def captioner(encoder, vocabulary=TWELVE, decoder="attention_lstm", **options):
    return audiotk.Captioner(
        audiotk.create("encoder", encoder, **options),
        audiotk.create("decoder", decoder),
        vocabulary,
    ).eval()


def words(tokens):
    return list(itertools.takewhile(lambda token: token not in (EOS, -1), tokens.tolist()))


def search(model, prepared, name="beam", **options):
    model.swap_search(audiotk.create("search", name, **options))
    return model.search(model.decoder, *prepared)


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def test_published_parameter_counts():
    vocabulary = [f"w{number}" for number in range(4365)]
    lat = captioner("pyramidal_bilstm", vocabulary)
    assert len(lat.vocabulary) == 4368 and sum(p.numel() for p in lat.parameters()) == 2_887_632
    tell = captioner("cnn14_att", vocabulary, pretrained=False)
    tell.encoder.freeze()
    assert sum(p.numel() for p in tell.parameters() if p.requires_grad) == 1_603_536
    assert sum(p.numel() for p in tell.parameters()) == 81_277_328


@needs_shared
@pytest.mark.parametrize("name", ["lat", "cnn_tell"])
def test_matches_the_authors_code(name, tmp_path):
    weights, expected = renamed(stand_in(name)), golden(name)
    waveform = torch.from_numpy(golden_clip(32000))[None]
    lengths = torch.tensor([waveform.shape[1]])
    if name == "lat":
        model = captioner("pyramidal_bilstm")
        model.load_state_dict(weights)
        log_mel = model.encoder.log_mel(*model.encoder.spectrum(waveform, lengths))
        np.testing.assert_allclose(log_mel[0], expected["log_mel"], atol=0.01)
    else:
        model = captioner("cnn14_att", pretrained=False)
        torch.save(
            {k.removeprefix("encoder."): v for k, v in weights.items() if k[0] == "e"},
            tmp_path / "w.pth",
        )
        load_panns(model.encoder, tmp_path / "w.pth", encoder_only=True)
        model.decoder.load_state_dict(
            {k.removeprefix("decoder."): v for k, v in weights.items() if k[0] == "d"}
        )
    features, _ = model.encoder(waveform, lengths)
    memory, state = model.decoder.prepare(
        features, torch.ones(features.shape[:2], dtype=torch.bool)
    )
    found = {"features": features, "keys": memory[0], "values": memory[1]}
    for key in found.keys() & set(expected):
        np.testing.assert_allclose(found[key][0], expected[key], atol=2e-4, rtol=1e-4)
    forced = model.decoder.force(
        torch.from_numpy(expected["forced_tokens"][None, :-1]), state, memory, [False] * 9
    )
    np.testing.assert_allclose(
        forced[0], torch.from_numpy(expected["forced_logits"]).log_softmax(1), atol=2e-3
    )
    assert words(search(model, (memory, state), "greedy", **AS_THE_AUTHORS)[0][0, 0]) == words(
        expected["greedy"]
    )


@needs_shared
@pytest.mark.parametrize("width", [1, 3, 10])
def test_the_batched_beam_matches_the_authors(width):
    model, expected = captioner("pyramidal_bilstm"), golden("search")
    weights = {
        k.removeprefix("decoder."): v
        for k, v in stand_in("cnn_tell").items()
        if k.startswith("decoder.")
    }
    weights = {
        k.removeprefix("decoder."): v
        for k, v in renamed({f"decoder.{k}": v for k, v in weights.items()}).items()
    }
    model.decoder.load_state_dict(model.decoder.state_dict() | weights)
    (_, _, padding), state = model.decoder.prepare(
        torch.zeros(11, 6, 256), torch.ones(11, 6, dtype=torch.bool)
    )
    memory = torch.from_numpy(expected["keys"]), torch.from_numpy(expected["values"]), padding
    captions, _ = search(model, (memory, state), width=width, **AS_THE_AUTHORS)
    assert [words(caption[0]) for caption in captions] == [
        words(row) for row in expected[f"beam_{width}"]
    ]


@pytest.fixture(params=["attention_lstm", "transformer"])
def tiny(request):
    """A decoder of three words with strong opinions, and the memories of six clips."""
    torch.manual_seed(1)
    model = captioner("pyramidal_bilstm", ["a", "b", "c"], request.param, hidden=4)
    for parameter in model.decoder.parameters():
        parameter.mul_(6 if request.param == "attention_lstm" else 1.5)
    return model, model.decoder.prepare(torch.randn(6, 5, 8), torch.ones(6, 5, dtype=torch.bool))


def test_a_beam_of_one_and_greedy_take_the_likeliest_word_at_each_step(tiny):
    model, (memory, state) = tiny
    plain = model.decoder.force(
        torch.full((6, 30), SOS), state, memory, [False] + [True] * 29
    ).argmax(2)
    for options in ({"name": "greedy"}, {"width": 1}):
        captions, _ = search(model, (memory, state), **options, **AS_THE_AUTHORS)
        assert [words(caption[0]) for caption in captions] == [words(row) for row in plain]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"length_penalty": 1.5},
        {"min_length": 3},
        {"no_repeat": 1},
        {"no_repeat": 2, "min_length": 4},
    ],
)
def test_a_wide_beam_equals_exhaustive_search(tiny, options):
    model, (memory, state) = tiny
    scored, size = [], options.get("no_repeat", 9)
    for length in range(options.get("min_length", 1), 5):
        for caption in itertools.product([3, 4, 5], repeat=length):
            runs = [caption[i : i + size] for i in range(length - size + 1)]
            if len(set(runs)) == len(runs):
                targets = [*caption, EOS][:4]  # at the limit, a caption is closed at no cost
                inputs = torch.tensor([SOS, *targets[:-1]]).expand(6, -1)
                steps = model.decoder.force(inputs, state, memory, [False] * len(targets))[
                    :, range(len(targets)), targets
                ]
                scored.append(
                    (
                        list(caption),
                        steps.sum(1) / (len(targets) + 1) ** options.get("length_penalty", 0),
                    )
                )
    captions, scores = search(model, (memory, state), width=130, max_length=4, n_best=3, **options)
    for clip in range(6):
        best = sorted(scored, key=lambda pair: -pair[1][clip])[:3]
        assert [words(caption) for caption in captions[clip]] == [caption for caption, _ in best]
        assert scores[clip].tolist() == pytest.approx(
            [score[clip].item() for _, score in best], abs=1e-4
        )


def test_by_default_no_special_token_and_no_empty_caption(tiny):
    model, prepared = tiny
    *_, bias = model.decoder.output.parameters()
    bias[:3] += 100
    captions, _ = search(model, prepared)
    assert all(words(caption[0]) and min(words(caption[0])) > 2 for caption in captions)


def test_the_transformers_cache_holds_as_many_words_as_the_search_asks_for():
    torch.manual_seed(0)
    model = captioner("pyramidal_bilstm", decoder="transformer", hidden=4)
    model.swap_search(audiotk.create("search", "greedy", min_length=45, max_length=45))
    features, mask = torch.randn(2, 5, 8), torch.ones(2, 5, dtype=torch.bool)
    outputs = model.from_features(features, mask)
    tokens = outputs["tokens"]
    inputs = torch.cat([torch.full((2, 1), SOS), tokens[:, :-1]], 1)
    memory, state = model.decoder.prepare(features, mask)
    uncached = model.decoder.force(inputs, state, memory, [False] * 45)
    total = uncached.gather(2, tokens[..., None]).sum((1, 2))
    torch.testing.assert_close(outputs["caption_score"], total, atol=1e-3, rtol=0)


def test_label_smoothing_is_torchs_and_leaves_validation_alone():
    torch.manual_seed(0)
    model = captioner("pyramidal_bilstm", decoder="transformer", hidden=4)
    captions = ["a b c d e " * 8, "b a"]
    clips = audiotk.create("dataset", "synthetic", clips=2).clips()
    clips = [replace(clip, captions=(text,)) for clip, text in zip(clips, captions, strict=True)]
    staged = StagedEncoder(model.encoder)
    batch = staged.encode(Examples(clips, model.encoder, "spectrum", []).batch([0, 1]))
    objective = audiotk.create("objective", "caption", label_smoothing=0.2)
    objective.build(model, staged, TrainSettings(teacher_forcing=1))
    loss = objective.loss(batch).item()
    assert model.decoder.max_length == 41  # for a decoder that steps through a long caption

    inputs, targets = model.encode_captions(captions)
    memory, state = model.decoder.prepare(batch.values, batch.mask())
    logits = model.decoder.force(inputs, state, memory, [False] * 41).transpose(1, 2)
    assert loss == pytest.approx(cross_entropy(logits, targets, label_smoothing=0.2).item())
    assert objective.validate([batch])["loss"] == pytest.approx(
        cross_entropy(logits, targets).item()
    )


@pytest.mark.parametrize(
    ("decoder", "precision"), [("attention_lstm", "fp32"), ("transformer", "fp16")]
)
def test_uneven_clips_share_a_search_and_keep_their_own_captions(decoder, precision, tmp_path):
    torch.manual_seed(0)
    model = audiotk.Captioner(tiny_tagger().encoder, audiotk.create("decoder", decoder), TWELVE)
    audiotk.export_onnx(model.eval(), tmp_path / "m.onnx", precision=precision)
    runtime = audiotk.load(tmp_path / "m.onnx", device="cpu").runtime
    random = np.random.default_rng(0)
    clips = [tone(seconds, hertz=random.uniform(200, 4000)) for seconds in (1.3, 0.01, 2.1, 0.7)]
    clips = [clip.astype(np.float32) for clip in clips]
    assert len({runtime.batch_group(len(clip)) for clip in clips}) == 1

    names = ["tokens", "caption_score", "embedding"]
    whole_graph = plain_session(str(tmp_path / "m.onnx"))
    for clip, found in zip(clips, runtime.run(clips, names), strict=True):
        tokens, score, embedding = whole_graph.run(names, {"waveform": clip[None]})
        assert found["tokens"].tolist() == tokens[0].tolist()
        np.testing.assert_allclose(found["caption_score"], score[0], atol=5e-3)
        np.testing.assert_allclose(found["embedding"], embedding[0], atol=5e-3)

    _, search_graph = map(onnx.load_from_string, stages(tmp_path / "m.onnx"))
    assert "Conv" not in {node.op_type for node in search_graph.graph.node}
