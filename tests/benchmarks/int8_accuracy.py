"""int8 beside fp32 on models that were really trained.

    python tests/benchmarks/int8_accuracy.py RUN

RUN is a finished run of the `esc10` recipe on the reference data. Each fold's model is calibrated on
its training clips, and scored on its own fold.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import SHARED

import audiotk
from audiotk.recipes.reading import read_recipe


def top_classes(model, precision, calibration, test):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        audiotk.export_onnx(model, path, precision=precision, calibrate=calibration)
        results = audiotk.load(path).scan([clip.audio.path for clip in test], top=1)
        return [next(iter(result.value)) for result in results]


def main(run):
    clips = audiotk.create("dataset", "esc10", path=SHARED / "data" / "esc10").clips()
    truth = []
    named = {"fp32": [], "int8": []}
    for model in sorted(run.glob("cells/*/model.safetensors")):
        (fold,) = read_recipe(model.with_name("recipe.yaml"))["folds"]
        test = [clip for clip in clips if clip.fold == fold]
        training = [clip.audio.path for clip in clips if clip.fold != fold]
        truth += [clip.labels[0] for clip in test]
        for precision, classes in named.items():
            classes += top_classes(model, precision, training, test)
    for precision, classes in named.items():
        print(f"{precision}: accuracy {np.equal(classes, truth).mean():.2%} on {len(truth)} clips")
    print(f"They differ on {np.not_equal(*named.values()).sum()} clips")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
