extends: weak-labels/baseline
title: "Fig. 7: attention, L_p and max at test time, by event length"
sweep:
  Test clip (s): {key: evaluate.data.clip_seconds, values: $clip_lengths}
  Pooling:
    as trained: {}
    p = 1: {evaluate.aggregator: {name: lp, p: 1}}
    p = 2: {evaluate.aggregator: {name: lp, p: 2}}
    p = 5: {evaluate.aggregator: {name: lp, p: 5}}
    p = 10: {evaluate.aggregator: {name: lp, p: 10}}
    p = 100: {evaluate.aggregator: {name: lp, p: 100}}
    max: {evaluate.aggregator: max}
  Events (s): {key: evaluate.data.event_range, values: $event_ranges}
views:
  - figure: true
    rows: [Test clip (s), Pooling]
    columns: Events (s)
    dashed: test
    note: >-
      Dashed where D < 1 in every test clip. As trained is the baseline's attention, the paper's "weak";
      a published checkpoint has lost it, and pools by the maximum.
claims:
  - claim: The baseline's attention is worse than max (shortest events, 10 s clips)
    where: {Events (s): first, Test clip (s): last}
    this: {Pooling: max}
    than: {Pooling: as trained}
  - claim: Pooling hardly matters in 0.5 s clips (longest events)
    where: {Events (s): last, Test clip (s): 0.5}
    this: {Pooling: max}
    than: {Pooling: p = 1}
    within: 5
  - claim: 0.2 s is too short to recognise a sound (longest events, against 3 s)
    where: {Events (s): last, Pooling: max}
    this: {Test clip (s): 3}
    than: {Test clip (s): 0.2}
  - claim: Short events in long clips need a large p (10 against 2)
    where: {Events (s): first, Test clip (s): last}
    this: {Pooling: p = 10}
    than: {Pooling: p = 2}
  - claim: p = 10 rivals max (longest events, 10 s clips)
    where: {Events (s): last, Test clip (s): last}
    this: {Pooling: p = 10}
    than: {Pooling: max}
    within: 5
