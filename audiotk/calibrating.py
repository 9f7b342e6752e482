"""Fitting a finished model's detector again, with no training."""

import logging
from dataclasses import replace
from pathlib import Path

from audiotk import registry
from audiotk.data.clips import Clip, require_known_labels
from audiotk.detection.detector import Detector
from audiotk.detection.frames import LabelledFrames
from audiotk.detection.scoring import event_results
from audiotk.detection.stored import StoredDetector, new_detector
from audiotk.errors import AudioError, AudiotkError, faulty
from audiotk.files import StrPath
from audiotk.inference.model import Model
from audiotk.inference.runtime import Device
from audiotk.loading import has_safetensors, load, load_torch
from audiotk.outputs import check_outputs, set_aside, write_output
from audiotk.recipes.overrides import Overrides, overridden, parse_overrides
from audiotk.recipes.reading import read_recipe, shipped_recipes

log = logging.getLogger("audiotk")
_SUFFIXES = (".onnx", ".safetensors")


def calibrate(
    model: StrPath,
    data: StrPath,
    overrides: Overrides = (),
    *,
    out: StrPath,
    detector: registry.Spec | None = None,
    weights: StrPath | None = None,
    device: Device = "auto",
) -> Model:
    """Fit a model's detector on labelled recordings, and write the model with it.

    Args:
        model: A run folder, a model file or a pretrained name.
        data: Labels as `train` takes them, best of recordings that the model did not train on.
            If some are marked `validation`, only those are used. Test clips never are.
        overrides: The data's options, such as `["data.audio=recordings"]`.
        out: A folder; or a `.onnx` or `.safetensors` file.
        detector: Another one to fit in place of the model's own.
        weights: A local copy of a pretrained name's checkpoint.
        device: `auto`, `cpu` or `cuda`.

    Returns:
        The new model.
    """
    source = load(model, device=device, weights=weights)
    targets = _targets(Path(out), source, has_weights=has_safetensors(model, weights))
    chosen = _starting_detector(source, detector)
    clips = _labelled_frames(source, _held_out_clips(data, overrides, source.labels))
    fitted = StoredDetector.fitted(chosen, clips)
    minutes = sum(clip.seconds for clip in clips) / 60
    log.info("Fitted %s on %d clips, %.1f minutes in all.", fitted.name, len(clips), minutes)
    _log_scores(chosen, clips)

    for path in targets:
        if path.suffix == ".onnx":
            _write_onnx(source, fitted, path)
        else:
            _write_safetensors(model, weights, fitted, path)
    if Path(out).suffix not in _SUFFIXES:
        for suffix in _SUFFIXES:  # the folder's two files must not be of different models
            if Path(out, f"model{suffix}") not in targets:
                set_aside(Path(out, f"model{suffix}"))
    return load(out, device=device)


def _targets(out: Path, source: Model, *, has_weights: bool) -> list[Path]:
    """The files to write: in a folder, each kind that the model is to be had in."""
    available = {".onnx": source.runtime.path is not None, ".safetensors": has_weights}
    if out.suffix in _SUFFIXES:
        if not available[out.suffix]:
            raise AudiotkError(f"This model has no {out.suffix} form. Give a folder as `out`.")
        targets = [out]
    else:
        targets = [out / f"model{suffix}" for suffix in _SUFFIXES if available[suffix]]
    check_outputs(targets)
    return targets


def _starting_detector(source: Model, detector: registry.Spec | None) -> Detector:
    if "frame_scores" not in source.runtime.outputs:
        raise AudiotkError("This model has no frame scores, so it has no detector to fit.")
    if detector is None:
        return source.info.make_detector()
    return new_detector(detector, source.labels, source.info.frame_step)


def _held_out_clips(data: StrPath, overrides: Overrides, labels: list[str]) -> list[Clip]:
    changes = parse_overrides(overrides)
    if others := [key for key in changes if key.partition(".")[0] != "data"]:
        raise AudiotkError(f"Calibration takes only `data.` options, not {', '.join(others)}.")
    recipe = read_recipe(shipped_recipes()["default"])
    recipe = overridden(recipe, {"data.path": str(data), "data.classes": labels, **changes})
    clips = registry.build("dataset", recipe["data"]).clips()
    usable = [clip for clip in clips if clip.labels is not None and clip.split != "test"]
    chosen = [clip for clip in usable if clip.split == "validation"] or usable
    if not any(clip.labels for clip in chosen):
        raise AudiotkError(f"{data} has no labelled clip outside its test split.")
    require_known_labels(chosen, labels, "clips")
    return chosen


def _labelled_frames(model: Model, clips: list[Clip]) -> list[LabelledFrames]:
    rate = model.info.sample_rate
    labelled = []
    problems = []
    for clip in clips:
        try:
            frames = model.frame_outputs(clip.audio.load(rate), rate)
        except AudioError as error:
            problems.append(clip.describe(error))
        else:
            labelled.append(LabelledFrames.of(clip, frames, model.labels))
    if problems:
        raise faulty(problems)
    return labelled


def _log_scores(detector: Detector, clips: list[LabelledFrames]) -> None:
    """Detectors are fitted for different scores, so both are shown."""
    timed = [(detector, clip) for clip in clips if clip.events is not None]
    if any(clip.events for _, clip in timed):
        scores = event_results(timed).point_values(["event_f1_micro", "segment_f1_micro"])
        log.info(
            "On those clips, which flatters it, event F1 is %.3f and segment F1 %.3f.",
            scores["event_f1_micro"],
            scores["segment_f1_micro"],
        )


def _write_onnx(source: Model, detector: StoredDetector, path: Path) -> None:
    from audiotk.export.describing import with_description

    assert source.runtime.path is not None
    content = with_description(source.runtime.path, replace(source.info, detector=detector))
    write_output(path, content, keep_earlier=True)


def _write_safetensors(
    model: StrPath, weights: StrPath | None, detector: StoredDetector, path: Path
) -> None:
    from audiotk.models.storage import save_model

    tagger = load_torch(model, weights=weights)
    tagger.adopt(replace(tagger.info(), detector=detector))
    save_model(tagger, path)
