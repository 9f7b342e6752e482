"""Every command that writes, against the one rule of `audiotk.outputs`."""

import os

import pytest

import audiotk
from support import TINY_RECIPE, cli, python, tiny_tagger, write_audio

MINE = b"my own work"
COMMANDS = {
    "tag": ("out.csv", "tag a.wav --model {model} --out out.csv"),
    "detect": ("out.tsv", "detect a.wav --model {model} --out out.tsv"),
    "embed": ("out.npz", "embed a.wav --model {model} --out out.npz"),
    "one label file": ("out.txt", "detect a.wav --model {model} --format audacity --out out.txt"),
    "label files": ("out/a.txt", "detect a.wav --model {model} --format audacity --out out"),
    "raven tables": (
        "out/a.Table.1.selections.txt",
        "detect a.wav --model {model} --format raven --out out",
    ),
    "frame scores": ("out/a.tsv", "detect a.wav --model {model} --format scores --out out"),
    "one plot": ("out.png", "detect a.wav --model {model} --plot out.png"),
    "plots": ("out/a.png", "detect a.wav --model {model} --plot out"),
    "export": ("out.onnx", "export {run} out.onnx"),
}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_audio(tmp_path / "a.wav")
    return tmp_path


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def backups(folder):
    return [path.read_bytes() for path in folder.rglob("*.bak")]


@pytest.mark.parametrize("name", COMMANDS)
def test_what_stood_there_is_kept(name, here, energy_file, quickstart):
    out, command = COMMANDS[name]
    (here / out).parent.mkdir(exist_ok=True)
    (here / out).write_bytes(MINE)
    assert cli(*command.format(model=energy_file, run=quickstart.folder).split()).exit_code == 0
    assert backups(here) == [MINE] and (here / out).read_bytes() != MINE
    assert len(contents(here)) == 3


@pytest.mark.parametrize("name", COMMANDS)
def test_a_folder_in_the_way_is_refused(name, here, energy_file, quickstart):
    out, command = COMMANDS[name]
    if name == "one label file":  # a folder is then simply where the file goes
        out += "/a.txt"
    write_audio(here / out / "inside.wav")
    before = contents(here)
    result = cli(*command.format(model=energy_file, run=quickstart.folder).split())
    assert result.exit_code == 1 and "is a folder" in result.stderr
    assert contents(here) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tag a.wav --out a.wav", "named like audio"),
        ("tag a.wav --out link.csv", "one of the inputs"),
        ("tag recording.dat --out ./recording.dat", "one of the inputs"),
        ("tag a.wav --out mine.npz", "not what its name says"),
        ("detect a.wav --out mine.xlsx", "not what its name says"),
        ("embed a.wav --out mine.csv", "not what its name says"),
        ("embed a.wav --format npy --out mine.npz", "not what its name says"),
        ("tag a.wav --format raven --out mine.csv", "Unknown format for tag"),
        ("detect a.wav --threshold 7 --out mine.csv", "threshold"),
        ("detect a.wav recording.dat --format audacity --out mine.csv", "is a file"),
        ("detect a.wav --out mine.csv --plot mine.xlsx", "is a file"),
        ("detect mistyped --out mine.csv", "no audio files"),
    ],
)
def test_a_refusal_moves_nothing(arguments, message, here, energy_file):
    for name in ("mine.npz", "mine.xlsx", "mine.csv"):
        (here / name).write_bytes(MINE)
    (here / "recording.dat").write_bytes((here / "a.wav").read_bytes())
    (here / "link.csv").symlink_to("a.wav")
    before = contents(here)
    result = cli(*arguments.split(), "--model", energy_file)
    assert result.exit_code == 1 and message in result.stderr
    assert contents(here) == before


def test_only_an_untouched_result_in_its_own_place_is_replaced(here, energy):
    for task in ("tag", "detect"):
        audiotk.write_scan(energy, "a.wav", task, out="out.csv")
    assert backups(here) == []
    result = (here / "out.csv").read_bytes()
    (here / "copy.csv").write_bytes(result)
    audiotk.write_scan(energy, "a.wav", out="copy.csv")
    assert backups(here) == [result]


def test_links_and_permissions_stay(here, energy):
    (here / "real.csv").touch(mode=0o600)
    (here / "link.csv").symlink_to("real.csv")
    audiotk.write_scan(energy, "a.wav", out="link.csv")
    assert (here / "link.csv").is_symlink() and (here / "real.csv").read_text().startswith(
        "filename"
    )
    assert (here / "real.csv").stat().st_mode & 0o777 == 0o600


def test_a_saved_model_never_takes_anothers_place(here):
    audiotk.save_model(tiny_tagger(), "model.safetensors")
    first = (here / "model.safetensors").read_bytes()
    audiotk.save_model(tiny_tagger(aggregator="max"), "model.safetensors")
    assert backups(here) == [first]


def test_a_run_keeps_edits_to_its_folder(here, no_export):
    audiotk.run(TINY_RECIPE, out="run")
    (here / "run" / "recipe.yaml").write_bytes(MINE)
    audiotk.run(TINY_RECIPE, out="run")
    assert backups(here) == [MINE]


def test_synth_refuses_a_place_that_is_in_use(here):
    for out in (".", "a.wav"):
        result = cli("synth", out, "train=2")
        assert result.exit_code == 1 and "Choose a new folder" in result.stderr
    assert list(contents(here)) == ["a.wav"]


def test_the_starter_works_with_a_home_that_cannot_be_written(here):
    environment = {
        key: value
        for key, value in os.environ.items()
        if key not in ("AUDIOTK_CACHE", "XDG_CACHE_HOME")
    }
    environment |= {"HOME": str(here / "a.wav" / "home"), "TMPDIR": str(here)}
    code = "import audiotk, sys; print(len(audiotk.load('starter').tag('a.wav')), 'torch' in sys.modules)"
    command = "from audiotk.cli import main; main(['tag', 'a.wav', '--model', 'starter'])"
    converting = python(command, env=environment)
    assert "Converting" in converting.stderr and "leaked" not in converting.stderr  # torch's exit
    assert python(code, env=environment).stdout.split() == ["10", "False"]
