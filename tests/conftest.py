import logging
import os
import signal

import hypothesis
import pytest
import torch

import audiotk
from audiotk import registry
from audiotk.errors import ExportError
from support import keep_exporter_registry

hypothesis.settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None
)
hypothesis.settings.load_profile("quick")

# pytest gives handlers to loggers that do not propagate, and torch then prints every traced graph.
logging.getLogger("torch.__trace").propagate = True

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers already fill the cores
    torch.set_num_threads(1)
    os.environ["OMP_NUM_THREADS"] = "1"
    keep_exporter_registry()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUDIOTK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def heeded_ctrl_c():
    """A job runner may have started the tests with Ctrl-C ignored, which a child would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def fresh_registry():
    """Plugins are discovered anew, and those that the test adds are forgotten after it."""
    registry.forget()
    yield
    registry.forget()


@pytest.fixture
def no_export(monkeypatch):
    """Runs end as they do where torch cannot export, which saves seconds in tests about something else."""
    from audiotk.export import onnx_file

    def refuse(model):
        raise ExportError("This torch cannot export.")

    monkeypatch.setattr(onnx_file, "trace", refuse)


@pytest.fixture(scope="session")
def quickstart(tmp_path_factory):
    return audiotk.run("quickstart", ["train.epochs=8"], out=tmp_path_factory.mktemp("quickstart"))
