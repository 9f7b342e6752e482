import queue

import numpy as np
import pytest
import torch

import audiotk
from audiotk.data.splits import Splits
from audiotk.memory import Memory
from audiotk.recipes.training import TrainSettings
from audiotk.training import copies, features
from audiotk.training.examples import Examples
from support import tiny_tagger, trainer_for


@pytest.fixture
def computed(tmp_path, monkeypatch):
    """A list that grows by one each time a clip goes through a frozen encoder."""
    monkeypatch.setenv("AUDIOTK_CACHE", str(tmp_path))
    calls, compute = [], features.FeatureCache._compute
    monkeypatch.setattr(
        features.FeatureCache, "_compute", lambda self, x: calls.append(1) or compute(self, x)
    )
    return calls


def frozen():
    model = tiny_tagger()
    model.encoder.freeze()
    return model


CLIPS = audiotk.create("dataset", "synthetic", clips=25, seconds=1).clips()[:20]


def test_a_frozen_encoder_runs_once_a_clip_and_does_not_change(computed, tmp_path):
    model = frozen()
    audiotk.fit(model, CLIPS, epochs=3, augmentations=["dropout"])
    assert all(
        map(
            torch.equal,
            model.encoder.state_dict().values(),
            frozen().encoder.state_dict().values(),
            strict=True,
        )
    )
    assert len(computed) == 20
    entry = next(tmp_path.glob("features/*/*.npz"))
    entry.write_bytes(entry.read_bytes()[:500] + b"damaged!" + entry.read_bytes()[508:])
    audiotk.fit(frozen(), CLIPS, epochs=1)
    assert len(computed) == 21
    other = frozen()
    other.encoder.project.norm.bias += 1
    audiotk.fit(other, CLIPS, epochs=1)
    assert len(computed) == 41


def encoded_clips(monkeypatch, model):
    """A list that grows by one for each clip that goes through the encoder's layers."""
    seen, trunk = [], model.encoder.trunk
    monkeypatch.setattr(
        model.encoder, "trunk", lambda x, lengths: seen.extend(lengths) or trunk(x, lengths)
    )
    return seen


@pytest.mark.parametrize(("copies", "passes"), [(3, 4), (0, 1), (None, 6)])
def test_early_augmentations_are_encoded_once_for_each_copy(computed, monkeypatch, copies, passes):
    model = frozen()
    seen = encoded_clips(monkeypatch, model)
    audiotk.fit(
        model, CLIPS, epochs=6, validation=0, augmentations=["gain", "dropout"], copies=copies
    )
    assert len(seen) == passes * len(CLIPS)


def test_a_copy_has_the_labels_and_times_of_what_it_holds(computed):
    clips = audiotk.create("dataset", "synthetic", clips=25, seconds=1, timed=True).clips()[:20]
    mix = {"name": "mix", "probability": 1, "labels": "union"}
    trainer = trainer_for(frozen(), Splits(clips, [], []), TrainSettings(copies=2), [mix, "shift"])
    clean = trainer.training.batch(range(20))
    mixed = 0
    for seed in range(4):
        (batch,) = trainer.batches([range(20)], np.random.default_rng(seed))
        for row, events in enumerate(batch.events):
            assert set(events[:, 2]) == set(batch.targets[row].nonzero().flatten().tolist())
            is_clean = torch.equal(batch.values[row], clean.values[row])
            assert is_clean == np.array_equal(events, clean.events[row])
            mixed += not is_clean
    assert 40 < mixed < 70  # two draws in three


def test_copies_keep_within_their_disk_and_memory_and_leave_nothing(
    computed, monkeypatch, tmp_path, caplog
):
    def weights():
        model = frozen()
        audiotk.fit(model, CLIPS, epochs=2, validation=0, augmentations=["shift"], copies=5)
        return model.head.classifier.weight

    monkeypatch.setattr(copies, "MOST_BYTES", 150_000)
    in_memory = weights()
    assert "room for 2 augmented copies of the data, not 5" in caplog.text
    monkeypatch.setattr(Memory.__init__, "__defaults__", (1,))
    assert torch.equal(weights(), in_memory)
    assert not list((tmp_path / "copies-in-training").iterdir())


def test_many_clips_go_through_onnx_runtime_with_the_same_result(computed):
    encoder = frozen().encoder
    cache = features.FeatureCache(encoder, features.CLIPS_WORTH_AN_EXPORT, torch.device("cpu"))
    expected, _ = encoder(torch.from_numpy(CLIPS[0].audio.load(16000))[None], torch.tensor([16000]))
    assert torch.allclose(cache(CLIPS[0]), expected[0], atol=1e-4) and cache._runtime is not None


def test_batches_are_made_ahead_where_clips_must_be_decoded_again():
    clips = audiotk.create("dataset", "synthetic", clips=8, seconds=1).clips()
    examples = Examples(clips, tiny_tagger().encoder, "waveform", [], Memory(limit=1))
    made, batch = queue.Queue(), examples.batch
    examples.batch = lambda indices: made.put(indices) or batch(indices)
    batches = examples.batches([[0, 1], [2, 3], [4, 5], [6, 7]])
    assert next(batches).clips == clips[:2]
    assert [made.get(timeout=30), made.get(timeout=30)] == [[0, 1], [2, 3]]
    assert [later.clips for later in batches] == [clips[2:4], clips[4:6], clips[6:]]
