"""Every command and its Python call, on a short input and a large one, each beside what bounds it.

python tests/benchmarks/interfaces.py [--model RUN]     by default the starter
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from timing import SHARED, side_by_side

import audiotk
from audiotk.audio.read import AudioStream
from audiotk.inference.ort import plain_session

MINUTES = 10
FORMATS = {
    "wav": (16000, 1),
    "flac": (48000, 2),
    "96k.wav": (96000, 2),
    "mp3": (44100, 2),
    "m4a": (44100, 2),
    "opus": (48000, 2),
}
ENCODERS = {
    "cnn": {},
    "crnn": {},
    "pyramidal_bilstm": {},
    "cnn6": {"pretrained": False},
    "huggingface": {"layer": 2},
}


def seconds(function, rounds=2):
    return side_by_side({"": function}, rounds)[""]


def show(what, function, rounds=2):
    print(f"  {what:58} {1000 * seconds(function, rounds):8.1f} ms", flush=True)


def command(*words):
    return functools.partial(
        subprocess.run,
        [sys.executable, "-m", "audiotk", *map(str, words)],
        check=True,
        capture_output=True,
    )


def write(path, samples, rate, channels):
    """One minute is encoded; the lossy formats repeat its packets, to spare encoding the rest."""
    minute = np.stack(
        [soxr.resample(samples, 16000, rate) * gain for gain in (0.5, 0.3)[:channels]]
    )
    if path.suffix in (".wav", ".flac"):
        return soundfile.write(path, np.tile(minute.T, (MINUTES, 1)), rate)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            {".mp3": "libmp3lame", ".m4a": "aac", ".opus": "libopus"}[path.suffix], rate=rate
        )
        frame = av.AudioFrame.from_ndarray(minute, format="fltp", layout="stereo")
        frame.sample_rate, frame.pts = rate, 0
        packets, position = stream.encode(frame), 0
        for old in packets * MINUTES:
            packet = av.Packet(bytes(old))
            packet.stream, packet.time_base, packet.duration = stream, old.time_base, old.duration
            packet.pts = packet.dts = position
            position += old.duration
            container.mux(packet)


def main(work, model):
    os.environ["AUDIOTK_CACHE"] = str(work / "cache")
    sounds = sorted((SHARED / "data" / "clotho" / "clips").glob("*.wav"))
    minute = np.concatenate([audiotk.read_audio(path, 16000) for path in sounds])[: 60 * 16000]
    short, ready = work / "short.wav", audiotk.load(model)
    soundfile.write(short, minute[:80_000], 16000)
    print("One 5 s clip")
    show("audiotk --help", command("--help"))
    for task, extra in (("tag", []), ("detect", []), ("embed", ["--out", work / "e.npz"])):
        show(f"audiotk {task}", command(task, short, "--model", model, *extra))
        show(f"model.{task}", functools.partial(getattr(ready, task), short), 20)
    show(
        "python, importing only onnxruntime and soundfile",
        lambda: subprocess.run([sys.executable, "-c", "import onnxruntime, soundfile"], check=True),
    )
    print(
        f"Detecting in {MINUTES} minutes, in times real time: command, Python call, and decoding alone on one core"
    )
    for name, shape in FORMATS.items():
        write(path := work / f"long.{name}", minute, *shape)
        ways = (
            command("detect", path, "--model", model),
            lambda p=path: ready.detect(p),
            lambda p=path: deque(AudioStream(p, 16000), 0),
        )
        print(
            f"  {name:8} {shape!s:12}",
            *(f"{60 * MINUTES / seconds(way, 1):7.0f}" for way in ways),
            flush=True,
        )
    print(
        "Each encoder: export in seconds; tagging one minute in times real time, on ONNX Runtime and on PyTorch"
    )
    for name, options in ENCODERS.items():
        tagger = audiotk.Tagger(
            audiotk.create("encoder", name, **options), audiotk.create("aggregator", "max"), ["a"]
        )
        start = time.perf_counter()
        audiotk.export_onnx(tagger, work / "m.onnx")
        export, both = time.perf_counter() - start, map(audiotk.load, (work / "m.onnx", tagger))
        print(
            f"  {name:18} {export:5.1f}",
            *(f"{60 / seconds(lambda m=m: m.tag(minute, 16000)):7.0f}" for m in both),
            flush=True,
        )
    print("Scoring DESED's 1,168 files")
    desed = SHARED / "data" / "desed"
    tables = desed / "baseline_predictions.csv", desed / "validation.tsv"
    show("audiotk score events", command("score", "events", *tables))
    show("audiotk.score_events", lambda: audiotk.score_events(*tables))
    print("From nothing")
    for recipe in ("quickstart", "quickstart-caption"):
        start = time.perf_counter()
        command("run", recipe, "--out", work / recipe)()
        print(f"  {'audiotk run ' + recipe:58} {time.perf_counter() - start:8.1f} s")
    show(
        "audiotk export of quickstart's model alone",
        command("export", work / "quickstart" / "model.safetensors", work / "again.onnx"),
        1,
    )
    show(
        "the report of a finished run, made again",
        lambda: audiotk.run("quickstart", out=work / "quickstart"),
        1,
    )
    show("audiotk caption, 5 s", command("caption", short, "--model", work / "quickstart-caption"))
    show(
        "model.caption, 10 minutes",
        functools.partial(audiotk.load(work / "quickstart-caption").caption, work / "long.wav"),
        1,
    )
    session = plain_session(str(work / "quickstart-caption" / "model.onnx"))
    windows = np.tile(minute, MINUTES).reshape(-1, 3 * 16000)
    show(
        "the same windows, decoded already, on ONNX Runtime alone",
        lambda: session.run(["tokens"], {"waveform": windows}),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="starter")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), parser.parse_args().model)
