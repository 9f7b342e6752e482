"""Whether the captioners learn real sound, with what can be had without Clotho's full audio.

python tests/benchmarks/captioning_quality.py memorise | recipes | full_size
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import torch
from timing import SHARED

import audiotk
from audiotk.data.captions import caption_words
from audiotk.data.labels.reading import read_annotations
from audiotk.data.manifest import read_clips


def stand_in_weights(work, name="cnn14_att"):
    subprocess.run(
        [sys.executable, SHARED / "golden" / "stand_in.py", name, work / f"{name}.pth"],
        check=True,
    )
    return work / f"{name}.pth"


def memorise(work):
    """Eight Clotho clips with their five captions each. CNN-Tell's encoder has stand-in weights."""
    clips = read_clips(SHARED / "data" / "clotho" / "clips" / "captions.csv")
    vocabulary = audiotk.build_vocabulary(caption for clip in clips for caption in clip.captions)
    encoders = {
        "pyramidal_bilstm": ({}, 700),
        "cnn14_att": ({"weights": stand_in_weights(work)}, 1200),
    }
    for name, (settings, epochs) in encoders.items():
        torch.manual_seed(0)
        encoder, decoder = (
            audiotk.create("encoder", name, **settings),
            audiotk.create("decoder", "attention_lstm"),
        )
        model = audiotk.Captioner(encoder, decoder, vocabulary)
        audiotk.fit(
            model, clips, epochs=epochs, batch_size=8, lr=4e-3, clip_gradients=1, validation=0
        )
        said = [audiotk.load(model).caption(clip.audio.path).split() for clip in clips]
        right = sum(
            words in map(caption_words, clip.captions)
            for words, clip in zip(said, clips, strict=True)
        )
        print(
            f"{name}: {right} of {len(clips)} clips get one of their own captions, word for word",
            flush=True,
        )


def stand_in_clotho(work, rate, seconds):
    """Clotho's real tables, with noise as audio. Each clip lasts between the two `seconds`."""
    tables = SHARED / "data" / "clotho" / "text"
    root = shutil.copytree(tables, work / "clotho", copy_function=shutil.copyfile)
    root.chmod(0o755)
    random = np.random.default_rng(0)
    for split in ("development", "validation", "evaluation", "test"):
        (root / split).mkdir()
        for note in read_annotations(root / f"clotho_metadata_{split}.csv").values():
            noise = random.integers(-3000, 3000, round(random.uniform(*seconds) * rate), np.int16)
            soundfile.write(root / split / note.written_name, noise, rate)
    return root


def run_to_the_end(name, overrides, work):
    start = time.perf_counter()
    result = audiotk.run(name, overrides, out=work / name)
    minutes = (time.perf_counter() - start) / 60
    rows = len((result.folder / "submission.csv").read_text().splitlines()) - 1
    tokens = len(audiotk.load(result).info.vocabulary)
    print(
        result.tables, f"{rows} captions submitted; {tokens} tokens; {minutes:.1f} min", flush=True
    )


def recipes(work):
    """The paper's two recipes for one epoch, on half-second clips."""
    overrides = {"data.path": stand_in_clotho(work, 32000, (0.5, 0.5)), "train.epochs": 1}
    run_to_the_end("clotho-lat", overrides, work)
    weights = {"model.encoder.weights": stand_in_weights(work)}
    run_to_the_end("clotho-cnn-tell", overrides | weights, work)


def full_size(work):
    """All of `clotho-fast`, on 14 GB of audio as long as Clotho's, from an empty cache."""
    os.environ["AUDIOTK_CACHE"] = str(work / "cache")
    overrides = {
        "data.path": stand_in_clotho(work, 44100, (15, 30)),
        "model.encoder.weights": stand_in_weights(work, "mn10"),
    }
    run_to_the_end("clotho-fast", overrides, work)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["memorise", "recipes", "full_size"])
    with tempfile.TemporaryDirectory() as folder:
        globals()[parser.parse_args().check](Path(folder))
