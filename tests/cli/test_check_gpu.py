"""`audiotk check-gpu`, on the CPU and with small models."""

import re
import subprocess
import sys
from dataclasses import replace

import pytest

from audiotk.inference.session import CpuSession
from audiotk.testing import device
from support import TINY_CNN, cli


def small(trial, **changes):
    return replace(trial, components=trial.components | {"encoder": TINY_CNN}, seconds=1, **changes)


@pytest.fixture
def tagger_only(monkeypatch):
    monkeypatch.setattr(device, "TRIALS", [small(device.TRIALS[0], engines=["ONNX fp32"])])


def test_it_checks_and_times_training_tagging_and_captioning(monkeypatch):
    tagger, *_, captioner = device.TRIALS
    monkeypatch.setattr(device, "TRIALS", [small(tagger), small(captioner, engines=["PyTorch"])])
    result = cli("check-gpu", "--device", "cpu")
    assert result.exit_code == 0, result.output
    assert len(re.findall(r"^passed .* epochs in [\d.]+ s$", result.stdout, re.MULTILINE)) == 2
    assert len(re.findall(r"^passed .* \d+ times real time$", result.stdout, re.MULTILINE)) == 4


@pytest.mark.usefixtures("tagger_only")
def test_wrong_scores_fail_it(monkeypatch):
    compute = CpuSession.compute

    def biased(*arguments):
        outputs = compute(*arguments)
        return outputs | {"clip_scores": outputs["clip_scores"] + 0.01}

    monkeypatch.setattr(CpuSession, "compute", biased)
    result = cli("check-gpu", "--device", "cpu")
    assert (
        result.exit_code == 1
        and "FAILED  CNN tagger, ONNX fp32" in result.stdout
        and "1.0e-02" in result.stdout
    )


@pytest.mark.usefixtures("tagger_only")
def test_a_training_that_fails_is_reported_and_its_checks_skipped(monkeypatch):
    monkeypatch.setattr("torch.optim.AdamW.step", lambda *_: 1 / 0)
    result = cli("check-gpu", "--device", "cpu")
    assert (
        result.exit_code == 1 and "FAILED  CNN tagger, training: ZeroDivisionError" in result.stdout
    )
    assert "skipped CNN tagger, ONNX fp32" in result.stdout


def test_a_hang_is_ended():
    code = """
import time
from audiotk.cli import gpu, main
gpu.TIME_LIMIT = 0.1
gpu._print_checks = lambda device: time.sleep(60)
main(["check-gpu"])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "Timeout" in done.stderr
