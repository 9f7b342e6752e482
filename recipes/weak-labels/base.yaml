# What all of the study's recipes share: Turpault, Serizel and Vincent (2021) at the paper's scale.
# The paper gives no epochs or batch size, so these are the DCASE 2020 baseline's.
title: The weak-label study's standard training
let:
  epochs: 200
  timed_epochs: 200  # for trainings that are told when each event is, which learn sooner
  batch: 24
  clip_lengths: [0.2, 0.5, 1, 3, 5, 10]
  event_ranges: [[0, 0.5], [0.5, 1], [1, 3], [3, 5], [5, 10]]
  bins: [0, 0.5, 1, 3, 5, 10]
  truncations: [0.2, 0.5, 1, 3, 5, null]
  sizes: [500, 1000, 2700, 5000]
  seeds: [0]       # for Table IV
  baseline: null   # for Fig. 6-7: {name: dcase, weights: FILE}, or a run folder of the `desed` recipe
task: tagging
data: {name: soundscapes, soundbank: desed, trim: false, train: 5000, validation: 300, test: 750}
model:
  encoder: crnn
  aggregator: {name: lp, p: 1}
train:
  epochs: $epochs
  batch_size: $batch
  optimizer: adam
  lr: 1e-3
  weight_decay: 0
  schedule: ramp
  ramp_epochs: 50
  teacher: {}
  loss: clip
  select: f1_macro
  calibrate: false
evaluate: {interval: subsample}
bins: $bins
