# The weights of eq. 5 differ by a factor of e at most, so a long clip outweighs a short event.
extends: weak-labels/baseline
title: "Why softmax depends on the clip length: events under 0.5 s"
evaluate: {data: {event_range: [0, 0.5]}}
sweep:
  Pooling:
    softmax: {evaluate.aggregator: softmax}
    softmax of 20 times the scores: {evaluate.aggregator: {name: autopool, alpha: 20}}
    max: {evaluate.aggregator: max}
  Test clip (s): {key: evaluate.data.clip_seconds, values: [0.5, 10]}
views:
  - {rows: [Pooling], columns: Test clip (s)}
claims:
  - claim: With sharper weights, softmax is as good as max on 10 s clips
    where: {Test clip (s): 10}
    this: {Pooling: softmax of 20 times the scores}
    than: {Pooling: max}
    within: 5
