"""Both decoders on a frozen `mn04`, on scenes of real sounds whose captions come from templates.

    python tests/benchmarks/caption_scenes.py in_a_row | overlapping [--score validation]

`in_a_row` is two or three ESC-10 recordings, one after another. `overlapping` is two or three of ESC-50's over a
background, with five wordings of each caption. No test recording is heard in training. Each decoder is also trained on
the wrong audio, which shows what the wording alone scores.
"""

import argparse
import functools
import time
from dataclasses import dataclass, replace

import numpy as np
import torch
from timing import SHARED

import audiotk
from audiotk.data.captions import caption_words
from audiotk.memory import Memory
from audiotk.metrics.captions import CaptionResults
from audiotk.training.captioning import CaptionPredictor
from audiotk.training.prediction import held_out_examples

DECODERS = {"attention_lstm": {"positions": 8}, "transformer": {}}
SEARCHES = {"greedy": {}, "beam": {"width": 4, "length_penalty": 1.0}}
TRAINING = {
    "epochs": 12,
    "batch_size": 32,
    "lr": 2e-3,
    "clip_gradients": 1,
    "validation": 0,
    "teacher_forcing": 1,
    "objective": {"name": "caption", "label_smoothing": 0.1},
    "augmentations": [{"name": "dropout", "p": 0.5}],
}
NAMINGS = ["{}", "the sound of {}", "{} can be heard", "there is {}", "some {} noise"]
AFTER = ["followed by", "and then", "before", "and afterwards"]
DURING = ["while", "as", "along with", "over"]


@dataclass(frozen=True)
class InARow:
    parts: tuple

    def load(self, sample_rate):
        return np.concatenate([decoded(part, sample_rate) for part in self.parts])

    def fingerprint(self):
        return "+".join(part.fingerprint() for part in self.parts)


@functools.cache
def decoded(audio, sample_rate):
    return audio.load(sample_rate)


def rows_of(recordings, count, seed):
    random = np.random.default_rng(seed)
    labels = sorted({clip.labels[0] for clip in recordings})
    scenes = []
    for index in range(count):
        order = random.permutation(labels)[: random.integers(2, 4)]
        parts = [random.choice([c.audio for c in recordings if c.labels[0] == x]) for x in order]
        caption = " followed by ".join(order)
        scenes.append(audiotk.Clip(f"scene-{index}", InARow(tuple(parts)), captions=(caption,)))
    return scenes


def in_a_row(score):
    """Fold 1 is the test. Settings are chosen on fold 2, with fold 1 left out."""
    recordings = audiotk.create("dataset", "esc10", path=SHARED / "data/esc10").clips()
    scored_fold = "1" if score == "test" else "2"
    train = [clip for clip in recordings if clip.fold not in ("1", scored_fold)]
    scored = [clip for clip in recordings if clip.fold == scored_fold]
    return rows_of(train, 3000, seed=0), rows_of(scored, 300, seed=1)


def wording(events, random):
    words = []
    for before, event in zip([None, *events], events, strict=False):
        if before is not None:
            words.append(random.choice(DURING if event.onset < before.offset else AFTER))
        words.append(random.choice(NAMINGS).format(event.label.replace("_", " ")))
    return " ".join(words)


def overlapping(score):
    clips = audiotk.create(
        "dataset",
        "soundscapes",
        events=SHARED / "data/esc50/clips.csv",
        backgrounds=[SHARED / "data/backgrounds", SHARED / "data/ambiences"],
        train=6000,
        validation=300,
        test=300,
        polyphony=(2, 3),
        snr=(15, 25),
        pitch=0,
    ).clips()
    random = np.random.default_rng(0)
    sides = {"train": [], "validation": [], "test": []}
    for clip in clips:
        captions = tuple(wording(clip.events, random) for _ in range(5))
        sides[clip.split].append(audiotk.Clip(clip.name, clip.audio, captions=captions))
    return sides["train"], sides[score]


def with_wrong_audio(clips):
    others = clips[1:] + clips[:1]
    return [replace(clip, audio=other.audio) for clip, other in zip(clips, others, strict=True)]


def trained(decoder, clips):
    torch.manual_seed(0)
    weights = SHARED / "weights/mn04_as.pt"
    encoder = audiotk.create("encoder", "mn04", weights=weights, depths=[6, 12, 15, 16])
    vocabulary = audiotk.build_vocabulary(text for clip in clips for text in clip.captions)
    model = audiotk.Captioner(
        encoder, audiotk.create("decoder", decoder, **DECODERS[decoder]), vocabulary
    )
    audiotk.fit(model, clips, **TRAINING)
    return model


def scores(model, clips):
    searches = {name: audiotk.create("search", name, **more) for name, more in SEARCHES.items()}
    predictor = CaptionPredictor(model, held_out_examples(model, clips, "none", Memory()), searches)
    predictor.run()
    references = [clip.captions for clip in clips]
    texts = []
    for name, captions in predictor.captions.items():
        cider = CaptionResults(captions, references).with_intervals(names=["cider_d"])
        pairs = zip(captions, references, strict=True)
        exact = np.mean([said.split() in map(caption_words, wanted) for said, wanted in pairs])
        low, high = cider["cider_d_low"], cider["cider_d_high"]
        texts.append(
            f"{name}: CIDEr-D {cider['cider_d']:.2f} ({low:.2f}-{high:.2f}), exact {exact:.1%}"
        )
    return "; ".join(texts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", choices=["in_a_row", "overlapping"])
    parser.add_argument("--score", choices=["validation", "test"], default="test")
    options = parser.parse_args()
    train, scored = globals()[options.scenes](options.score)
    for audio, clips in (("right", train), ("wrong", with_wrong_audio(train))):
        for decoder in DECODERS:
            start = time.perf_counter()
            model = trained(decoder, clips)
            seconds = time.perf_counter() - start
            print(f"{decoder}, {audio} audio, {seconds:.0f} s: {scores(model, scored)}", flush=True)
