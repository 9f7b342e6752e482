"""Time and peak memory of whole commands as their input grows tenfold."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from timing import peak_memory

AUDIOTK = [sys.executable, "-m", "audiotk"]
SMALL = "model.encoder={name: cnn, channels: [8, 16], strides: [[2, 2], [2, 2]], width: 32}"


def show(what, command):
    megabytes, seconds = peak_memory([*AUDIOTK, *command])
    print(f"{what:28} {seconds:6.1f} s {megabytes:6.0f} MB", flush=True)


def write_manifest(path, names):
    rows = [f"{name},{index % 5}\n" for index, name in enumerate(names)]
    path.write_text("filename,label\n" + "".join(rows))


def main(work):
    # A small limit on kept spectra, so that both sizes are past it.
    os.environ |= {"AUDIOTK_CACHE": str(work / "cache"), "AUDIOTK_MEMORY_MB": "32"}
    random = np.random.default_rng(0)
    names = [f"{index // 1000:02}/{index:05}.wav" for index in range(100_000)]
    for name in names:
        (work / name).parent.mkdir(exist_ok=True)
        soundfile.write(work / name, random.integers(-999, 999, 16000, np.int16), 16000)
    train = ["train", work / "clips.csv", SMALL, "train.epochs=1", "--out", work / "run"]
    for count in (10_000, 100_000):
        write_manifest(work / "clips.csv", names[:count])
        show(f"dry run on {count} clips", [*train, "--dry-run"])
    for count in (2000, 20_000):
        write_manifest(work / "clips.csv", names[:count])
        show(f"train on {count} clips of 1 s", train)
    peak_memory([*AUDIOTK, "tag", work / names[0], "--model", "starter"])
    scan = ["--model", "starter", "--out", work / "out.csv"]
    for folders in (1, 10):
        show(
            f"tag {1000 * folders} files of 1 s",
            ["tag", *(work / f"{index:02}" for index in range(folders)), *scan],
        )
    minute = random.integers(-999, 999, 60 * 16000, np.int16)
    for hours in (1, 10):
        with soundfile.SoundFile(work / "long.wav", "w", 16000, 1) as file:
            for _ in range(60 * hours):
                file.write(minute)
        show(f"detect in {hours} h", ["detect", work / "long.wav", *scan])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
