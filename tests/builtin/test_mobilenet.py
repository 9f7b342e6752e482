"""The MobileNets: against their authors' code, their options, and their downloads."""

import hashlib

import numpy as np
import pytest
import torch

import audiotk
from audiotk.export.graph import trace
from audiotk.export.verify import probe_audio
from audiotk.inference.graphs import stages
from audiotk.inference.ort import plain_session
from audiotk_builtin.encoders import mobilenet, mobilenet_weights
from support import SHARED, golden, golden_clip, needs_shared, serving, stand_in, write_audio


def pretrained(name, folder):
    weights = SHARED / "weights" / "mn04_as.pt"
    if name != "mn04":
        weights = folder / "weights.pt"
        torch.save(stand_in(name), weights)
    return audiotk.load_torch(name, weights=weights)


def untrained(name, **options):
    torch.manual_seed(0)
    return audiotk.create("encoder", name, pretrained=False, **options).eval()


def encode(encoder, waveform, lengths=None):
    waveform = torch.as_tensor(waveform)
    lengths = torch.tensor(lengths or [waveform.shape[1]] * len(waveform))
    with torch.no_grad():
        return encoder(waveform, lengths)


@needs_shared
@pytest.mark.parametrize("name", ["mn04", "mn10", "mn20", "frame_mn10"])
def test_pytorch_and_onnx_match_the_authors_alone_and_padded(name, tmp_path):
    model = pretrained(name, tmp_path)
    expected = dict(golden(name))
    clip = golden_clip(model.encoder.sample_rate)
    if name == "frame_mn10":
        clip = np.resize(clip, 160_000)
    if "log_mel" in expected:
        spectrum = model.encoder.spectrum(torch.from_numpy(clip)[None], torch.tensor([len(clip)]))
        wanted = expected.pop("log_mel")
        ours = model.encoder.standardise(*spectrum)[0, : len(wanted)]
        np.testing.assert_allclose(ours, wanted, atol=1e-3)

    alone = {"waveform": clip[None]}
    noise = np.random.default_rng(0).uniform(-1, 1, (2, len(clip) + 12_345)).astype(np.float32)
    noise[0, : len(clip)] = clip
    padded = {"waveform": noise, "lengths": np.array([len(clip), 100])}
    graph = trace(model).SerializeToString()
    (tmp_path / "m.onnx").write_bytes(graph)
    (without_masks,) = stages(tmp_path / "m.onnx")
    found = [plain_session(without_masks).run(list(expected), alone)]
    session = plain_session(graph)
    for feed in (alone, padded):
        found.append(session.run(list(expected), feed))
        with torch.no_grad():
            eager = model(*map(torch.from_numpy, feed.values()))
        found.append([eager[key].numpy() for key in expected])
    for outputs in found:
        for (key, wanted), got in zip(expected.items(), outputs, strict=True):
            first = got[0, : len(wanted), ::8] if key == "frame_scores" else got[0]
            np.testing.assert_allclose(first, wanted, atol=1e-4, rtol=1e-4)


@needs_shared
def test_frame_mn10_has_its_authors_classes(tmp_path):
    names = (SHARED / "data" / "audioset" / "strong_classes.txt").read_text().splitlines()
    assert pretrained("frame_mn10", tmp_path).labels == names


@pytest.mark.parametrize("samples", [1, 16_000, 20_121, 159_900])
def test_frame_mn10_hears_a_short_clip_as_if_filled_with_silence(samples):
    encoder = untrained("frame_mn10", depths=[4])
    clip = probe_audio(1, samples)
    short, (frames,) = encode(encoder, clip)
    filled, _ = encode(encoder, np.pad(clip, [(0, 0), (0, 160_000 - samples)]))
    assert 0 <= frames - samples / encoder.frame_hop < 2
    torch.testing.assert_close(short, filled[:, :frames], atol=1e-4, rtol=1e-4)


def test_depths_are_joined_in_order_at_the_rate_of_the_deepest():
    encoder = untrained("mn04", depths=[16, 6])
    clip = torch.from_numpy(probe_audio(1, 35 * 320))  # 5 frames of block 6, and 2 of module 16
    spectrum, lengths = encoder.spectrum(clip, torch.tensor([clip.shape[1]]))
    with torch.no_grad():
        maps = encoder.feature_maps(encoder.standardise(spectrum, lengths), lengths)
    assert encoder.map_shapes == {16: (384, 4, 10240), 6: (16, 16, 2560)}
    assert [tuple(values.shape) for values, _ in maps.values()] == [(1, 384, 4, 2), (1, 16, 16, 5)]

    features, _ = encode(encoder, clip)
    block = maps[6].values[0].flatten(0, 1)
    torch.testing.assert_close(features[0, :, :384], maps[16].values[0].mean(1).T)
    torch.testing.assert_close(features[0, 0, 384:], block[:, :4].mean(1))
    torch.testing.assert_close(features[0, 1, 384:], block[:, 4])


@pytest.mark.parametrize("depths", [[], [0], [17], [3, 3]])
def test_impossible_depths_are_refused(depths):
    with pytest.raises(audiotk.AudiotkError, match="depths"):
        untrained("mn04", depths=depths)


def test_slower_modules_are_repeated_around_their_centres():
    torch.manual_seed(0)
    encoder = audiotk.create("encoder", "mn04", pretrained=False, depths=[12, 16], frames_of=12)
    waveform, lengths = torch.randn(1, 32000), torch.tensor([32000])
    features, frames = encoder.eval()(waveform, lengths)
    spectrum, lengths = encoder.spectrum(waveform, lengths)
    deep = encoder.feature_maps(encoder.standardise(spectrum, lengths), lengths)[16].values.mean(2)
    assert (encoder.frame_step, frames.item()) == (0.16, 7)
    assert torch.equal(features[0, :, -384:], deep[0].T[[0, 1, 1, 2, 2, 3, 3]])


def test_a_higher_rate_slows_the_sound_down_and_keeps_times_true():
    usual = untrained("mn04", depths=[3])
    for_bats = untrained("mn04", depths=[3], sample_rate=96_000)
    clip = probe_audio(1, 96_000)
    features, (frames,) = encode(for_bats, clip)
    torch.testing.assert_close(features, encode(usual, clip)[0])
    assert frames.item() * for_bats.frame_step == pytest.approx(1)


def test_padding_stays_out_of_fine_tuning():
    clips = probe_audio(2, 9000)
    lengths = [9000, 4000]
    noisy = np.pad(clips, [(0, 0), (0, 5000)], constant_values=0.5)
    expected, frames = encode(untrained("mn04", depths=[5]).train(), clips, lengths)
    found, _ = encode(untrained("mn04", depths=[5]).train(), noisy, lengths)
    for row, count in enumerate(frames):
        torch.testing.assert_close(found[row, :count], expected[row, :count], atol=1e-3, rtol=1e-3)


@pytest.fixture
def release(tmp_path, monkeypatch):
    """A loopback server in place of the makers', with random weights for mn04's first block."""
    features = untrained("mn04", depths=[1]).features
    weights = {
        "features." + name.replace("conv.", "0.").replace("norm.", "1."): value
        for name, value in features.state_dict().items()
    }
    file = tmp_path / "EfficientAT" / mobilenet_weights.MN04.file
    file.parent.mkdir()
    torch.save(weights, file)
    monkeypatch.setenv("AUDIOTK_CACHE", str(tmp_path / "cache"))
    with serving(tmp_path) as server:
        monkeypatch.setattr(mobilenet_weights, "RELEASES", server.url + "/{project}")
        server.file = file
        server.features = features
        yield server


def test_the_release_is_fetched_once_and_frozen(release, monkeypatch):
    checksum = "sha256:" + hashlib.sha256(release.file.read_bytes()).hexdigest()
    checkpoint = mobilenet_weights.MN04._replace(checksum=checksum)
    monkeypatch.setattr(mobilenet.Mn04, "checkpoint", checkpoint)
    frozen = audiotk.create("encoder", "mn04", depths=[1])
    tuned = audiotk.create("encoder", "mn04", depths=[1], frozen=False)
    assert len(release.requests) == 1
    torch.testing.assert_close(frozen.features.state_dict(), release.features.state_dict())
    assert not any(parameter.requires_grad for parameter in frozen.parameters())
    assert all(parameter.requires_grad for parameter in tuned.parameters())


def test_another_digest_is_refused_from_the_release_but_not_from_a_local_file(release, monkeypatch):
    monkeypatch.setattr("audiotk.download.RETRIES", 0)
    with pytest.raises(audiotk.AudiotkError, match="checksum is wrong"):
        audiotk.create("encoder", "mn04", depths=[1])
    audiotk.create("encoder", "mn04", depths=[1], weights=release.file)


def test_a_failed_download_says_where_from_where_to_and_how_to_do_without(release):
    release.file.unlink()
    with pytest.raises(audiotk.AudiotkError) as raised:
        audiotk.load("mn04")
    assert f"{release.url}/EfficientAT/{release.file.name}" in str(raised.value)
    assert str(mobilenet_weights.MN04.path()) in str(raised.value)
    assert "model.encoder=cnn" in str(raised.value)


def test_weights_of_another_width_are_refused_under_the_authors_names(release):
    with pytest.raises(audiotk.AudiotkError, match=r"features\.0\.0\.weight has the shape"):
        audiotk.create("encoder", "mn10", weights=release.file)


def test_int8_is_not_offered(tmp_path):
    model = audiotk.Tagger(untrained("mn04", depths=[1]), audiotk.create("head", "pooled"), ["a"])
    sounds = [write_audio(tmp_path / f"{name}.wav") for name in "ab"]
    with pytest.raises(audiotk.AudiotkError, match="int8 is not offered"):
        audiotk.export_onnx(model, tmp_path / "m.onnx", precision="int8", calibrate=sounds)
