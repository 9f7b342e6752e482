# A mean is lower than a maximum, so fewer clips pass F1's threshold. Accuracy has no threshold.
extends: weak-labels/baseline
title: "Why pooling matters in 0.5 s clips: the same by accuracy"
sweep:
  Pooling:
    p = 1: {evaluate.aggregator: {name: lp, p: 1}}
    max: {evaluate.aggregator: max}
  Events (s): {key: evaluate.data.event_range, values: $event_ranges}
evaluate: {data: {clip_seconds: 0.5}}
views:
  - {metric: accuracy, rows: [Pooling], columns: Events (s)}
claims:
  - claim: With no threshold, pooling hardly matters in 0.5 s clips (longest events)
    metric: accuracy
    where: {Events (s): last}
    this: {Pooling: max}
    than: {Pooling: p = 1}
    within: 5
