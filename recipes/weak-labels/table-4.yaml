extends: weak-labels/tables
title: "Table IV: L_p in training"
sweep:
  Training p: {key: model.aggregator.p, values: [1, 2, 5]}
  Clips:
    10 s: {}
    ideal: {train.mask: both, evaluate.mask: both, let.epochs: $timed_epochs}
  Split: {key: evaluate.split, values: [validation, test]}
  seed: $seeds
views:
  - rows: [Clips, Training p]
    columns: Split
    paper:
      10 s:
        validation: {1: 82.5, 2: 80.8, 5: 80.3}
        test: {1: 62.2, 2: 61.8, 5: 61.4}
      ideal:
        validation: {1: 80.8, 2: 80.5, 5: 80.1}
        test: {1: 70.2, 2: 71.1, 5: 73.8}
claims:
  - claim: The training p hardly matters on 10 s clips (5 against 1)
    where: {Test pooling: as trained, Clips: 10 s, Split: test}
    this: {Training p: 5}
    than: {Training p: 1}
    within: 5
  - claim: The training p hardly matters on ideal clips (5 against 1)
    where: {Test pooling: as trained, Clips: ideal, Split: test}
    this: {Training p: 5}
    than: {Training p: 1}
    within: 5
