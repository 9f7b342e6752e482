# The weights of eq. 5 differ by a factor of e at most, so an event needs a density of 0.27 to reach 0.5.
# Accuracy has no threshold.
extends: weak-labels/baseline
title: "Why softmax depends on the clip length: events under 0.5 s, by accuracy"
evaluate: {data: {event_range: [0, 0.5]}}
sweep:
  Pooling: {key: evaluate.aggregator, values: [softmax, max]}
  Test clip (s): {key: evaluate.data.clip_seconds, values: [0.5, 10]}
views:
  - {metric: accuracy, rows: [Pooling], columns: Test clip (s)}
claims:
  - claim: With no threshold, softmax is as good as max on 10 s clips (shortest events)
    metric: accuracy
    where: {Test clip (s): 10}
    this: {Pooling: softmax}
    than: {Pooling: max}
    within: 5
