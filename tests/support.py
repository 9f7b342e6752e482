"""Helpers that several test files share."""

import contextlib
import functools
import http.server
import os
import runpy
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import audiotk
from audiotk import registry
from audiotk.cli import main

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("AUDIOTK_TEST_DATA", ROOT.parent / "shared")).resolve()
needs_shared = pytest.mark.skipif(
    not (SHARED / "golden").is_dir(), reason=f"no reference data in {SHARED}"
)

TINY_CNN = {
    "name": "cnn",
    "bands": 32,
    "channels": [8, 16],
    "strides": [[2, 2], [2, 2]],
    "width": 32,
    "dilations": [],
}
TINY_RECIPE = {
    "data": {"name": "synthetic", "clips": 30, "seconds": 1},
    "model": {"encoder": TINY_CNN, "aggregator": "max"},
    "train": {"epochs": 2},
}


def tiny_tagger(labels=("beep", "chirp", "hiss", "hum", "siren"), aggregator="linear_softmax"):
    import torch

    torch.manual_seed(0)
    return audiotk.Tagger(
        registry.build("encoder", TINY_CNN), audiotk.create("aggregator", aggregator), labels
    )


def keep_exporter_registry():
    """torch parses all of its ONNX translations anew for each export, which takes up to a second."""
    from torch.onnx._internal.exporter._registration import ONNXRegistry

    ONNXRegistry.from_torchlib = staticmethod(functools.cache(ONNXRegistry.from_torchlib))


def cli(*arguments):
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False
    )


def python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done


def tone(seconds, rate=16000, hertz=440):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(
        np.float32
    )


def write_audio(path, samples=None, rate=16000, **options):
    """By default a short noise that differs from file to file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if samples is None:
        samples = np.random.default_rng(list(os.fsencode(path)[-40:])).uniform(-0.3, 0.3, rate // 4)
    soundfile.write(path, samples, rate, **options)
    return path


def golden(name):
    return np.load(SHARED / "golden" / f"{name}.npz")


def stand_in(name):
    """The fixed pseudo-random weights behind the golden outputs, under the authors' names."""
    return runpy.run_path(str(SHARED / "golden" / "stand_in.py"))["state_dict"](name)


def golden_clip(rate):
    return audiotk.read_audio(SHARED / "golden" / f"clip_{rate // 1000}k.wav", rate)


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_request(self, *args):
        self.server.requests.append(self.path)

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def serving(folder, handler=QuietHandler):
    """A loopback server of `folder`, with its `url` and the list of `requests` that it has answered."""
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(handler, directory=folder)
    ) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def run_with_checkpoints(recipe, out, export):
    """For a process of its own: a checkpoint after every epoch, a cache for each run, and a frozen encoder to name."""
    import torch

    from audiotk.runs import publishing
    from audiotk.training import loop
    from audiotk_builtin.encoders.cnn import Cnn

    class Frozen(Cnn):
        def __init__(self):
            super().__init__(channels=(8,), strides=((4, 4),))
            self.freeze()

    torch.set_num_threads(1)
    os.environ["AUDIOTK_CACHE"], loop.CHECKPOINT_SECONDS = f"{out}-cache", 0
    audiotk.register("encoder", "frozen", Frozen)
    if not export:
        publishing.export_onnx = lambda *_: None
    audiotk.run(recipe, out=out)


def scan_into(model, audio, out):
    os.environ["AUDIOTK_CACHE"] = f"{out}-cache"
    audiotk.write_scan(audiotk.load(model), audio, out=out)


def torchaudio_or_skip():
    try:
        import torchaudio
    except ImportError, OSError, RuntimeError:
        pytest.skip("torchaudio does not load beside this torch")
    return torchaudio


def trainer_for(model, splits, settings, augmentations):
    from audiotk.tasks import TASKS
    from audiotk.training.preparation import Training, prepare_trainer

    return prepare_trainer(model, Training(TASKS[model.task], splits, settings, 0, augmentations))


def take_step(trainer, groups, epochs_done):
    return trainer.step(groups, trainer.batches(groups, np.random.default_rng(0)), epochs_done)
