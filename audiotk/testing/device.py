"""Whether training, tagging and captioning give right results on a device, and how fast."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal
from unittest import SkipTest

import numpy as np
import torch

from audiotk import registry
from audiotk.data.captions import build_vocabulary, caption_text
from audiotk.data.clips import class_names
from audiotk.errors import AudiotkError
from audiotk.export.onnx_file import export_onnx
from audiotk.files import cpu_count
from audiotk.fitting import fit
from audiotk.inference.ort import onnxruntime
from audiotk.inference.runtime import Device, Outputs, Runtime
from audiotk.inference.session import open_session
from audiotk.models.base import AudioModel
from audiotk.models.devices import torch_device
from audiotk.models.runtime import TorchRuntime
from audiotk.models.storage import assemble
from audiotk.testing import CheckResult
from audiotk.testing.hosts import expect

Engine = Literal["PyTorch", "ONNX fp32", "ONNX fp16"]

_SCORE_TOLERANCES = {
    "PyTorch": 0.01,  # its convolutions use TF32
    "ONNX fp32": 0.002,
    "ONNX fp16": 0.05,
}
_SAME_CAPTIONS = 0.9  # rounding may decide a tie between two captions
_LOSS_KEPT = 0.8  # of the first epoch's, at most
_TIMED_PASSES = 5


@dataclass(frozen=True)
class Trial:
    """A model to train, and the engines to run it on afterwards."""

    name: str
    task: Literal["tagging", "captioning"]
    components: dict[str, registry.Spec]
    engines: Sequence[Engine]
    epochs: int
    clips: int = 200
    seconds: float = 3.0


def _captioner_trial(name: str, decoder: str) -> Trial:
    return Trial(
        name=name,
        task="captioning",
        components={"encoder": "cnn", "decoder": decoder, "search": {"name": "beam", "width": 3}},
        engines=("PyTorch", "ONNX fp32"),
        epochs=8,
    )


TRIALS = (
    Trial(
        name="CNN tagger",
        task="tagging",
        components={"encoder": "cnn", "aggregator": "linear_softmax"},
        engines=("PyTorch", "ONNX fp32", "ONNX fp16"),
        epochs=8,
    ),
    Trial(
        name="CRNN tagger",
        task="tagging",
        components={"encoder": "crnn", "aggregator": "attention"},
        engines=("PyTorch", "ONNX fp32"),
        epochs=10,
        seconds=1.0,
    ),
    _captioner_trial("transformer captioner", "transformer"),
    _captioner_trial("LSTM captioner", "attention_lstm"),
)


def describe_device(device: Device) -> str:
    """The hardware and the libraries' versions. A GPU that cannot be used raises its cause."""
    if torch_device(device).type == "cuda":
        libraries = f"CUDA {torch.version.cuda}, cuDNN {torch.backends.cudnn.version()}"
        hardware = f"{torch.cuda.get_device_name()}, {libraries}"
    else:
        hardware = f"CPU, {cpu_count()} cores"
    return f"{hardware}; torch {torch.__version__}; ONNX Runtime {onnxruntime.__version__}"


def run_device_checks(device: Device) -> Iterator[CheckResult]:
    """Every check, going on after a failure."""
    with tempfile.TemporaryDirectory() as folder:
        for trial in TRIALS:
            checks = _Checks(trial, device, Path(folder, f"{trial.name}.onnx"))
            yield _result(f"{trial.name}, training", checks.training)
            for engine in trial.engines:
                yield _result(f"{trial.name}, {engine}", partial(checks.inference, engine))


def _result(name: str, check: Callable[[], str]) -> CheckResult:
    try:
        return CheckResult(name, "passed", check())
    except SkipTest as reason:
        return CheckResult(name, "skipped", str(reason))
    except (AssertionError, AudiotkError) as error:
        return CheckResult(name, "FAILED", str(error))
    except Exception as error:
        return CheckResult(name, "FAILED", repr(error))


class _Checks:
    """Each returns what it measured."""

    def __init__(self, trial: Trial, device: Device, onnx_file: Path) -> None:
        self.trial = trial
        self.device = device
        self.onnx_file = onnx_file
        dataset = registry.create("dataset", "synthetic", clips=trial.clips, seconds=trial.seconds)
        self.clips = dataset.clips()
        self.model: AudioModel | None = None

    def training(self) -> str:
        trial = self.trial
        if trial.task == "captioning":
            names = build_vocabulary(clip.captions[0] for clip in self.clips)
        else:
            names = class_names(self.clips)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            model = assemble(trial.task, trial.components, names, pretrained=False)
        start = time.perf_counter()
        history = fit(
            model,
            self.clips,
            device=self.device,
            epochs=trial.epochs,
            batch_size=8,
            clip_gradients=1,
        )
        seconds = time.perf_counter() - start
        self.model = model
        first = history[0]["train_loss"]
        last = history[-1]["train_loss"]
        losses = f"the loss went from {first:.3f} to {last:.3f}"
        expect(last < _LOSS_KEPT * first, f"it did not learn: {losses}")
        return f"{losses}; {trial.epochs} epochs in {seconds:.1f} s"

    def inference(self, engine: Engine) -> str:
        if self.model is None:
            raise SkipTest("the training failed")
        waveforms = self._waveforms(self.model.encoder.sample_rate)
        names = ["tokens"] if self.trial.task == "captioning" else ["clip_scores", "frame_scores"]
        expected = _outputs(TorchRuntime(self.model, "cpu"), waveforms, names)
        runtime = self._runtime(self.model, engine)
        found = _outputs(runtime, waveforms, names)  # also warms each shape up
        if self.trial.task == "captioning":
            agreement = _compare_captions(expected, found, runtime.info.vocabulary or [])
        else:
            agreement = _compare_scores(expected, found, _SCORE_TOLERANCES[engine])
        start = time.perf_counter()
        for _ in range(_TIMED_PASSES):
            _outputs(runtime, waveforms, names)
        seconds = (time.perf_counter() - start) / _TIMED_PASSES
        audio_seconds = sum(map(len, waveforms)) / runtime.info.sample_rate
        return f"{agreement}; {audio_seconds / seconds:.0f} times real time"

    def _waveforms(self, rate: int) -> list[np.ndarray]:
        """The test clips, every other one cut short so that a GPU has to pad it."""
        waveforms = [clip.audio.load(rate) for clip in self.clips if clip.split == "test"]
        for index in range(0, len(waveforms), 2):
            length = math.ceil(0.9 * len(waveforms[index]))
            waveforms[index] = waveforms[index][:length]
        return waveforms

    def _runtime(self, model: AudioModel, engine: Engine) -> Runtime:
        if engine == "PyTorch":
            return TorchRuntime(model, self.device)
        precision: Any = engine.removeprefix("ONNX ")
        path = self.onnx_file.with_suffix(f".{precision}.onnx")
        export_onnx(model, path, precision=precision)
        return open_session(path, self.device)


def _outputs(runtime: Runtime, waveforms: list[np.ndarray], names: list[str]) -> list[Outputs]:
    """In batches such as a scan makes."""
    by_length: dict[int, list[int]] = {}
    for index, waveform in enumerate(waveforms):
        by_length.setdefault(runtime.batch_group(len(waveform)), []).append(index)
    outputs: dict[int, Outputs] = {}
    for length, indices in by_length.items():
        size = runtime.batch_size(length)
        for start in range(0, len(indices), size):
            batch = indices[start : start + size]
            results = runtime.run([waveforms[index] for index in batch], names)
            outputs.update(zip(batch, results, strict=True))
    return [outputs[index] for index in range(len(waveforms))]


def _compare_scores(expected: list[Outputs], found: list[Outputs], tolerance: float) -> str:
    differences = []
    for wanted, got in zip(expected, found, strict=True):
        differences += [np.abs(wanted[name] - got[name]).max() for name in wanted]
    largest = np.max(differences)  # NaN if any is
    agreement = f"scores differ from PyTorch's on the CPU by up to {largest:.1e}"
    expect(largest <= tolerance, f"{agreement}, past the bound of {tolerance}")
    return agreement


def _compare_captions(expected: list[Outputs], found: list[Outputs], vocabulary: list[str]) -> str:
    same = 0
    for wanted, got in zip(expected, found, strict=True):
        wanted_caption = caption_text(wanted["tokens"].tolist(), vocabulary)
        if caption_text(got["tokens"].tolist(), vocabulary) == wanted_caption:
            same += 1
    agreement = f"{same} of {len(expected)} captions equal PyTorch's on the CPU"
    expect(same >= _SAME_CAPTIONS * len(expected), f"only {agreement}")
    return agreement
