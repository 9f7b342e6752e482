import shutil
import subprocess
import sys

import pytest

import audiotk
from support import ROOT, TINY_RECIPE, cli, python, tiny_tagger

pytestmark = pytest.mark.usefixtures("fresh_registry")


@pytest.fixture
def install(tmp_path, monkeypatch):
    def write(name, entry_points, source=""):
        info = tmp_path / f"{name}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(entry_points)
        (tmp_path / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)

    return write


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("sofmax", {}, "Did you mean 'softmax'.*Choices: attention"),
        ("lp", {"lerned": True}, "Did you mean 'learned'.*Choices: learned, p"),
        ("lp", {"p": -1}, "greater than 0"),
    ],
)
def test_a_mistake_gets_the_choices(name, options, message):
    with pytest.raises(audiotk.AudiotkError, match=message):
        audiotk.create("aggregator", name, **options)


def test_listing_names_imports_no_component():
    python(
        "import sys, audiotk; assert 'crnn' in audiotk.names('encoder'); assert 'torch' not in sys.modules"
    )


def test_a_broken_plugin_is_reported_and_stops_nothing_else(install, caplog):
    install(
        "broken",
        "[audiotk.aggregators]\nbad = broken:Bad\n[audiotk]\nhooks = broken\n",
        "raise OSError('oops')",
    )
    listed = cli("list", "aggregator").stdout
    assert "BROKEN" in listed and "oops" in listed and "linear_softmax" in listed
    assert "broken 1.0 (hooks) failed to load" in caplog.text
    with pytest.raises(audiotk.AudiotkError, match=r"'bad' of broken 1\.0 failed to import"):
        audiotk.create("aggregator", "bad")


def test_a_broken_metric_matters_only_where_it_is_named(install):
    install("broken", "[audiotk.metrics]\nbad = broken:Bad\n", "raise OSError('oops')")
    assert audiotk.run(TINY_RECIPE, {"train.select": "map"}, dry_run=True).cells
    with pytest.raises(audiotk.AudiotkError, match=r"'bad' of broken 1\.0 failed to import"):
        audiotk.run(TINY_RECIPE, {"train.select": "bad"}, dry_run=True)


def test_two_plugins_with_one_name_are_both_named(install):
    install("rival", "[audiotk.aggregators]\nmax = rival:Max\n")
    with pytest.raises(audiotk.AudiotkError, match="claimed by both") as error:
        audiotk.create("aggregator", "max")
    assert "rival 1.0" in str(error.value) and "audiotk 0" in str(error.value)
    assert audiotk.create("aggregator", "mean")


def test_a_hook_module_offers_components_and_hears_training(install):
    source = """
import audiotk
epochs = []
@audiotk.hookimpl
def audiotk_components():
    return [("aggregator", "average", "audiotk_builtin.aggregators.fixed:Mean")]
@audiotk.hookimpl
def audiotk_epoch_finished(epoch, figures):
    epochs.append((epoch, "train_loss" in figures))
"""
    install("listener", "[audiotk]\nlistener = listener\n", source)
    audiotk.fit(
        tiny_tagger(aggregator="average"),
        audiotk.create("dataset", "synthetic", clips=20, seconds=1),
        epochs=2,
    )
    assert sys.modules["listener"].epochs == [(1, True), (2, True)]


def test_the_example_plugin_installs_trains_and_is_not_needed_to_run(tmp_path, monkeypatch):
    source = shutil.copytree(ROOT / "plugins" / "audiotk-example-pooler", tmp_path / "source")
    command = [
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        "--offline",
        "--no-cache",
        "--no-build-isolation",
    ]
    subprocess.run(
        [*command, "--python", sys.executable, "--target", tmp_path / "site", source], check=True
    )
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path / "site")
        assert cli("check", "aggregator", "power", "n=2").exit_code == 0
        run = audiotk.run(
            TINY_RECIPE, ["model.aggregator={name: power, n: 2}"], out=tmp_path / "run"
        )
        expected = audiotk.load(run.folder / "model.safetensors").tag([0.1, -0.2] * 8000, 16000)
    audiotk.registry.forget()
    if "power" not in audiotk.names("aggregator"):
        with pytest.raises(audiotk.AudiotkError, match="needs the aggregator 'power'"):
            audiotk.load(run.folder / "model.safetensors")
    assert audiotk.load(run).tag([0.1, -0.2] * 8000, 16000) == pytest.approx(expected, abs=1e-4)
