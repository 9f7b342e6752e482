extends: weak-labels/base
title: "Fig. 9: training and test clip lengths"
evaluate: {aggregator: {name: lp, p: 5}}
sweep:
  Training clip:
    ideal: {train.mask: both, let.epochs: $timed_epochs}
    0.5 s: {data.clip_seconds: 0.5}
    1 s: {data.clip_seconds: 1}
    3 s: {data.clip_seconds: 3}
    5 s: {data.clip_seconds: 5}
    10 s: {}
  Test clip:
    ideal: {evaluate.data.clip_seconds: null, evaluate.mask: both}
    0.5 s: {evaluate.data.clip_seconds: 0.5}
    1 s: {evaluate.data.clip_seconds: 1}
    3 s: {evaluate.data.clip_seconds: 3}
    5 s: {evaluate.data.clip_seconds: 5}
    10 s: {evaluate.data.clip_seconds: null}
views:
  - {figure: true, rows: [Test clip], columns: Training clip}
claims:
  - claim: Ideal training does badly on 10 s clips (against 10 s training)
    where: {Test clip: 10 s}
    this: {Training clip: 10 s}
    than: {Training clip: ideal}
  - claim: Training clips should be as long as test clips (10 s against 0.5 s training, tested on 10 s)
    where: {Test clip: 10 s}
    this: {Training clip: 10 s}
    than: {Training clip: 0.5 s}
  - claim: Longer training clips cost little (10 s against 3 s training, tested on 3 s)
    where: {Test clip: 3 s}
    this: {Training clip: 10 s}
    than: {Training clip: 3 s}
    within: 5
