"""kill -9 at random moments, then the same call again."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import audiotk
from support import TINY_CNN, run_with_checkpoints, scan_into, write_audio

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")
KILLS = int(os.environ.get("AUDIOTK_TEST_KILLS", 10))


@pytest.fixture(scope="module")
def processes():
    """Forks of a process that has done the slow imports, so that the kills land in the work itself."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        [
            "audiotk.running",
            "onnxscript.function_libs.torch_lib.ops",
            "scipy.signal",
            "torch._dynamo.symbolic_convert",
            "torch._functorch.aot_autograd",
            "torch.onnx._internal.exporter._core",
        ]
    )
    return context


def finish(processes, target, *args, killed_after=None):
    process = processes.Process(target=target, args=args)
    process.start()
    process.join(killed_after)
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL if killed_after else 0)
    return process.exitcode == 0


@pytest.mark.parametrize("frozen", [False, True])
def test_a_killed_run_ends_as_an_unbroken_one(processes, tmp_path, frozen):
    recipe = {
        "data": {"name": "synthetic", "clips": 60, "seconds": 1},
        "model": {"encoder": TINY_CNN},
        "train": {"epochs": 25, "augmentations": ["shift", "mix"], "teacher": {}, "review": True},
    }
    if frozen:  # its features go through the cache on disk
        recipe |= {"model": {"encoder": {"name": "frozen"}}, "train": {"epochs": 25}}
    start = time.perf_counter()
    finish(processes, run_with_checkpoints, recipe, tmp_path / "whole", not frozen)
    whole, moments = time.perf_counter() - start, random.Random(0)
    # Each attempt goes on from the last, so short ones walk through the training, and long ones reach the export.
    shares = [moments.uniform(0.03, 0.2) for _ in range(KILLS)] + [
        moments.uniform(0.2, 0.6) for _ in range(KILLS // 5)
    ]
    ended = [
        finish(
            processes,
            run_with_checkpoints,
            recipe,
            tmp_path / "run",
            not frozen,
            killed_after=whole * s,
        )
        for s in shares
    ]
    finish(processes, run_with_checkpoints, recipe, tmp_path / "run", not frozen)
    assert not ended[0] and not list((tmp_path / "run").rglob(".partial-*"))
    for name in ("model.safetensors", "metrics.json", *["model.onnx"] * (not frozen)):
        assert (tmp_path / "run" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


@pytest.fixture
def archive(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.1, 0.1, 30 * 16000)
    for index in range(150):
        write_audio(tmp_path / "audio" / f"{index:03}.wav", noise[index * 999 :])
    return tmp_path / "audio"


def test_a_killed_scan_ends_as_an_unbroken_one(processes, quickstart, archive, tmp_path):
    start = time.perf_counter()
    finish(processes, scan_into, quickstart.folder, archive, tmp_path / "whole.csv")
    whole, moments = time.perf_counter() - start, random.Random(0)
    for _ in range(KILLS):
        finish(
            processes,
            scan_into,
            quickstart.folder,
            archive,
            tmp_path / "out.csv",
            killed_after=whole * moments.uniform(0.05, 0.4),
        )
    finish(processes, scan_into, quickstart.folder, archive, tmp_path / "out.csv")
    resumed, whole = (
        [line.rpartition(",") for line in (tmp_path / name).read_text().splitlines()[1:]]
        for name in ("out.csv", "whole.csv")
    )
    assert [key for key, _, _ in resumed] == [key for key, _, _ in whole]
    # A resumed scan forms other batches, whose rounding may change the last printed digit.
    scores = [float(score) for *_, score in whole]
    assert [float(score) for *_, score in resumed] == pytest.approx(scores, abs=1.5e-6)


def test_ctrl_c_says_how_to_resume(tmp_path):
    command = [
        sys.executable,
        "-m",
        "audiotk",
        "run",
        "quickstart",
        "train.epochs=9999",
        "--out",
        tmp_path,
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("Cell 1 of 1" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (
        process.returncode == 130 and "the same command resumes" in said and "Traceback" not in said
    )
    assert (
        audiotk.run("quickstart", ["train.epochs=9999"], out=tmp_path, dry_run=True).cells[0].state
        == "to do"
    )
