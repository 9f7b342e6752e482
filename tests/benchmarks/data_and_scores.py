"""Reading, mixing and scoring, each beside a peer or the least work that could do it.

apt install libsox-dev; pip install scaper sed_eval "setuptools<80"
"""

import csv
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import scaper
import sed_eval
import soundfile
from sklearn import metrics
from timing import SHARED, report, side_by_side

import audiotk
from audiotk.data.locating import unreadable
from audiotk.metrics.intervals import resamples
from audiotk.metrics.tags import TagResults

MANIFEST = SHARED / "data/esc50/clips.csv"
BACKGROUNDS = SHARED / "data/backgrounds"
CLASSES = ["dog", "rain", "siren"]
SCENES = 100

np.Inf = np.inf  # Scaper 1.6.5 uses this name, which NumPy 2 dropped


def rows(path):
    delimiter = "\t" if path.suffix == ".tsv" else ","
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def listed_files():
    return [(MANIFEST.parent / row["filename"]).resolve(strict=True) for row in rows(MANIFEST)]


def reading():
    manifest = audiotk.create("dataset", "manifest", path=MANIFEST)
    ways = {"csv, and finding each file": listed_files, "audiotk": manifest.clips}
    report("Reading a manifest of 2,000 clips", side_by_side(ways))

    files, clips = listed_files(), manifest.clips()
    ways = {
        "soundfile.read": lambda: [len(soundfile.read(file, dtype="f4")[0]) for file in files],
        "audiotk": lambda: unreadable(clips),
    }
    report("Decoding them all", side_by_side(ways, 3))


def tag_intervals():
    random = np.random.default_rng(0)
    scores, truth = random.random((5000, 50)), random.random((5000, 50)) < 0.05
    draws = resamples(len(scores))

    def one_draw():
        metrics.average_precision_score(truth, scores, sample_weight=draws[0])
        for average in ("macro", "micro"):
            metrics.precision_recall_fscore_support(
                truth, scores >= 0.5, average=average, sample_weight=draws[0]
            )

    peer = "scikit-learn, extrapolated from one draw"
    seconds = side_by_side(
        {peer: one_draw, "audiotk": lambda: TagResults(scores, truth).with_intervals()}
    )
    seconds[peer] *= len(draws)
    report("Tag scores with intervals: 5,000 clips and 50 classes", seconds)


def events_by_file(path):
    events = defaultdict(list)
    for row in rows(path):
        if row["event_label"]:
            times = {key: float(row[key]) for key in ("onset", "offset")}
            events[row["filename"]].append(row | times)
    return events


def event_scores():
    files = SHARED / "data/desed/baseline_predictions.csv", SHARED / "data/desed/validation.tsv"

    def with_sed_eval():
        predicted, references = map(events_by_file, files)
        labels = sorted({event["event_label"] for own in references.values() for event in own})
        by_event = sed_eval.sound_event.EventBasedMetrics(labels, percentage_of_length=0.2)
        by_segment = sed_eval.sound_event.SegmentBasedMetrics(labels)
        for name in references.keys() | predicted.keys():
            by_event.evaluate(references[name], predicted[name])
            by_segment.evaluate(references[name], predicted[name])
        return by_event.results(), by_segment.results()

    ways = {
        "sed_eval, with no intervals": with_sed_eval,
        "audiotk": lambda: audiotk.score_events(*files),
    }
    report("Scoring DESED's events from their files", side_by_side(ways, 3))


def scaper_folders(work):
    """The same recordings, in the class folders of WAV files that Scaper reads fastest."""
    sounds = [("backgrounds", "any", file) for file in BACKGROUNDS.glob("*.flac")]
    for row in rows(MANIFEST):
        if row["label"] in CLASSES:
            sounds.append(("events", row["label"], MANIFEST.parent / row["filename"]))
    for kind, label, file in sounds:
        folder = work / kind / label
        folder.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{file.stem}.wav", *soundfile.read(file))
    return str(work / "events"), str(work / "backgrounds")


def soundscapes(folders, pitch):
    """One event over a background. Neither side writes files."""
    mixer = scaper.Scaper(10, *folders, random_state=0)
    mixer.sr = 16000
    mixer.add_background(("choose", []), ("choose", []), ("const", 0))
    mixer.add_event(
        label=("choose", []),
        source_file=("choose", []),
        source_time=("const", 0),
        event_time=("uniform", 0, 5),
        event_duration=("const", 5),
        snr=("uniform", 6, 30),
        pitch_shift=("uniform", -pitch, pitch) if pitch else None,
        time_stretch=None,
    )
    sources = {"events": MANIFEST, "backgrounds": BACKGROUNDS, "classes": CLASSES}

    def with_scaper():
        with warnings.catch_warnings(action="ignore"):
            for _ in range(SCENES):
                mixer.generate(reverb=None, quick_pitch_time=True)

    def with_audiotk():
        dataset = audiotk.create("dataset", "soundscapes", train=SCENES, pitch=pitch, **sources)
        for clip in dataset.clips():
            clip.audio.load(16000)

    seconds = side_by_side({"Scaper": with_scaper, "audiotk": with_audiotk}, 2)
    report(f"Soundscapes of 10 s, with pitch={pitch}", seconds, SCENES, "each")


if __name__ == "__main__":
    reading()
    tag_intervals()
    event_scores()
    with tempfile.TemporaryDirectory() as work:
        folders = scaper_folders(Path(work))
        for pitch in (0, 3):
            soundscapes(folders, pitch)
