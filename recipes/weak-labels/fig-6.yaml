extends: weak-labels/baseline
title: "Fig. 6: classical pooling at test time, by clip length"
sweep:
  Pooling: {key: evaluate.aggregator, values: [mean, max, softmax]}
  Events (s): {key: evaluate.data.event_range, values: $event_ranges}
  Test clip (s): {key: evaluate.data.clip_seconds, values: $clip_lengths}
views:
  - {figure: true, rows: [Pooling, Events (s)], columns: Test clip (s), dashed: test, note: Dashed where D < 1 in every test clip.}
claims:
  - claim: Mean pooling fails when D < 1 (shortest events, in 0.5 s against 10 s clips)
    where: {Pooling: mean, Events (s): first}
    this: {Test clip (s): 0.5}
    than: {Test clip (s): last}
  - claim: Max beats softmax for short events in long clips
    where: {Events (s): first, Test clip (s): last}
    this: {Pooling: max}
    than: {Pooling: softmax}
  - claim: Max pooling does better on 3 s clips than on 10 s clips (shortest events)
    where: {Pooling: max, Events (s): first}
    this: {Test clip (s): 3}
    than: {Test clip (s): last}
  - claim: Softmax is hardly affected by the clip length (shortest events, 0.5 s against 10 s)
    where: {Pooling: softmax, Events (s): first}
    this: {Test clip (s): 0.5}
    than: {Test clip (s): last}
    within: 5
