"""Training and evaluating one cell. Each step's file appears whole, and a step with its file is done."""

import json
from pathlib import Path

import numpy as np
import torch

from audiotk.data.clips import Clip
from audiotk.experiments.cells import Cell, fingerprint
from audiotk.experiments.reading import dump_yaml
from audiotk.files import replacing, write_json, write_text
from audiotk.inference.runtime import Device
from audiotk.metrics.tags import TagResults
from audiotk.models.runtime import torch_device
from audiotk.models.storage import assemble, load_model, save_model
from audiotk.models.tagger import Tagger
from audiotk.training.examples import Examples, Memory, require_readable
from audiotk.training.fit import fit_splits
from audiotk.training.loop import History
from audiotk.training.stages import Route
from audiotk.training.tagging import predictions


def train_cell(cell: Cell, run: Path, device: Device, memory: Memory) -> None:
    assert cell.splits is not None
    folder, recipe = cell.folder(run), cell.recipe
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        model = assemble(recipe.task, recipe.model.components(), cell.names, pretrained=True)
    model.about = recipe.about
    resolved = recipe.model_dump(mode="json") | {"folds": [cell.fold] if cell.fold else False}
    write_text(folder / "recipe.yaml", dump_yaml(resolved))
    checkpoint = folder / "checkpoint.pt"
    history = fit_splits(
        model,
        cell.splits,
        recipe.train,
        recipe.train.augmentations,
        seed=recipe.seed,
        device=device,
        memory=memory,
        checkpoint=checkpoint,
    )
    write_json(folder / "history.json", history)
    save_model(model, folder / "model.safetensors")
    checkpoint.unlink(missing_ok=True)


def read_history(cell: Cell, run: Path) -> History:
    return json.loads((cell.folder(run) / "history.json").read_bytes())


def scored_clips(cell: Cell) -> list[Clip]:
    assert cell.splits is not None
    return [clip for clip in cell.splits.held_out if clip.labels is not None]


def evaluate_cell(cell: Cell, run: Path, device: Device, memory: Memory) -> TagResults:
    clips = scored_clips(cell)
    path = cell.folder(run) / "tests" / f"{fingerprint(clips)}.npz"
    if not path.exists():
        model = load_model(cell.folder(run) / "model.safetensors").to(torch_device(device))
        assert isinstance(model, Tagger)
        examples = Examples(clips, model.encoder, Route(model.encoder).last_fixed_stage(), model.labels, memory)
        require_readable(examples)
        scores = np.zeros(examples.targets.shape, np.float32)
        for indices, _, outputs in predictions(model, examples):
            scores[indices] = outputs["clip_scores"].cpu().numpy()
        with replacing(path) as partial:
            np.savez(partial, scores=scores, truth=examples.targets)
    with np.load(path) as stored:
        return TagResults(stored["scores"], stored["truth"])
