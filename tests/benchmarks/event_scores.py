"""`score events` beside sed_eval and sed_scores_eval, for agreement and for speed.

    pip install sed_eval sed_scores_eval "setuptools<80" "pandas<3"

It also prints the reference tools' figures for the random cases that tests/metrics/test_events.py pins.
"""

import runpy
import time
from pathlib import Path

import numpy as np
import sed_eval
from sed_scores_eval import intersection_based
from sed_scores_eval.base_modules.scores import create_score_dataframe

from audiotk.data.clips import merged_spans
from audiotk_builtin.metrics.psds import Psds1, Psds2

cases = runpy.run_path(str(Path(__file__).parents[1] / "metrics" / "event_cases.py"))


def theirs(timelines, predicted, references):
    labels, found = sorted(timelines[0]), {}
    for name, kind, options in (
        (
            "event",
            sed_eval.sound_event.EventBasedMetrics,
            {"t_collar": 0.2, "percentage_of_length": 0.2},
        ),
        ("segment", sed_eval.sound_event.SegmentBasedMetrics, {"time_resolution": 1.0}),
    ):
        metrics = kind(labels, **options)
        for pair in zip(references, predicted, strict=True):
            metrics.evaluate(
                *(
                    [
                        {"filename": "f", "onset": e[0], "offset": e[1], "event_label": e[2]}
                        for e in own
                    ]
                    for own in pair
                )
            )
        found[f"{name}_f1_micro"] = metrics.results_overall_metrics()["f_measure"]["f_measure"]
        found[f"{name}_f1_macro"] = metrics.results_class_wise_average_metrics()["f_measure"][
            "f_measure"
        ]
    scores = {
        str(index): create_score_dataframe(
            np.column_stack([own[x].scores for x in labels]), own[labels[0]].times, labels
        )
        for index, own in enumerate(timelines)
    }
    truth = {  # it refuses references that overlap
        str(index): [
            (*span, x) for x in labels for span in merged_spans(e for e in own if e.label == x)
        ]
        for index, own in enumerate(references)
    }
    for name, s in (("psds_1", Psds1), ("psds_2", Psds2)):
        found[name] = intersection_based.psds(
            scores,
            truth,
            dict.fromkeys(scores, cases["SECONDS"]),
            dtc_threshold=s.detection_share,
            gtc_threshold=s.reference_share,
            cttc_threshold=s.cross_trigger_share if s.cross_trigger_cost else None,
            alpha_ct=s.cross_trigger_cost,
            alpha_st=s.instability_cost,
        )[0]
    return found


def ours(timelines, predicted, references):
    return cases["results_of"](timelines, predicted, references).point_values()


if __name__ == "__main__":
    for seed, files in ((0, 60), (1, 60), (2, 1000)):
        case, start = cases["random_case"](seed, files), time.process_time()
        wanted, middle = theirs(*case), time.process_time()
        got, end = ours(*case), time.process_time()
        print(seed, {key: round(float(value), 6) for key, value in wanted.items()})
        worst = max(abs(got[key] - value) for key, value in wanted.items())
        print(
            f"  {files} files: largest difference {worst:.1e}; {middle - start:.2f} s against our {end - middle:.2f} s"
        )
