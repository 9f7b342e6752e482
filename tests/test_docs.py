"""The manual's `python`, `sh` and `yaml` blocks are run, in order, among a few files that stand for the reader's."""

import re
import shlex
import shutil

import pytest

import audiotk
import reference
from audiotk.recipes.schema import EvaluateSettings, ModelSettings
from audiotk.recipes.studies import Claim, View
from audiotk.recipes.training import TrainSettings
from support import ROOT, TINY_CNN, cli, write_audio

PAGES = sorted((ROOT / "docs").glob("*.md"))
BLOCK = re.compile(r"^```(python|sh|yaml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.stem
)
def test_examples_run(page, tmp_path, monkeypatch, quickstart, fresh_registry):
    monkeypatch.chdir(tmp_path)
    clips = audiotk.create("dataset", "synthetic", clips=40).clips()
    chosen = [clip for clip in clips if clip.labels[0] in ("beep", "hum")]
    rows = [
        f"{write_audio(tmp_path / f'{c.name}.wav', c.audio.load(16000))},{c.labels[0]}\n"
        for c in chosen[4:]
    ]
    (tmp_path / "clips.csv").write_text("filename,label\n" + "".join(rows))
    for name, clip in zip(("yard", "a", "b", "c"), chosen, strict=False):
        write_audio(tmp_path / "recordings" / f"{name}.wav", clip.audio.load(16000))
    if page.stem in ("export", "detectors", "monitoring"):
        shutil.copytree(quickstart.folder, tmp_path / "model")
    namespace = {"__name__": "example"}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, namespace)
        elif language == "yaml":
            (tmp_path / "recipe.yaml").write_text(code)
            assert audiotk.run("recipe.yaml", dry_run=True).cells
        for _, *words in map(shlex.split, code.splitlines()) if language == "sh" else ():
            quick = (
                [f"model.encoder={TINY_CNN}", "train.epochs=30", "train.lr=0.01"]
                if words[0] == "train"
                else []
            )
            result = cli(*words, *quick)
            assert result.exit_code == 0, result.output


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_reference_is_what_the_code_says(name, fresh_registry):
    """`python tests/reference.py` writes it anew."""
    assert (reference.FOLDER / name).read_text(encoding="utf-8") == reference.PAGES[name]()


def test_every_setting_is_documented():
    text = (ROOT / "docs" / "recipes.md").read_text()
    keys = {*TrainSettings.model_fields, *EvaluateSettings.model_fields, *View.model_fields}
    keys |= {*ModelSettings.model_fields, *Claim.model_fields}
    assert [key for key in keys if f"`{key}`" not in text] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
