# audiotk run weak-labels-scaled data.events=ESC50.csv "data.backgrounds=[FOLDER, FOLDER]"
# The whole study with a smaller network and a shorter training, on ESC-50's sounds.
# docs/weak-labels.md gives its results.
title: The weak-label study, scaled down
include:
  - weak-labels
  - weak-labels/why-softmax
  - weak-labels/why-threshold
  - weak-labels/why-seed
  - weak-labels/why-context
let:
  epochs: 18
  timed_epochs: 12
  batch: 12
  seeds: [0, 1, 2]
  sizes:  # fewer clips need more epochs to level off
    500: {data.train: 500, train.epochs: 36}
    1000: {data.train: 1000, train.epochs: 24}
    4000: {}
  # ESC-50's recordings last 5 s.
  event_ranges: [[0, 0.5], [0.5, 1], [1, 2], [2, 3.5], [3.5, 5]]
  bins: [0, 0.5, 1, 2, 3.5, 5]
  truncations:  # at p = 1 or 5, this network never learns from 0.2 s of sound in 10 s
    0.2: {data.truncate: 0.2, model.aggregator.p: 100}
    0.5: {data.truncate: 0.5, model.aggregator.p: 100}
    none: {model.aggregator.p: 100}
data:
  events: esc50/clips.csv
  backgrounds: backgrounds
  trim: true
  train: 4000
  classes: [dog, rooster, crow, sneezing, glass_breaking, crying_baby, siren, vacuum_cleaner, pouring_water, door_wood_knock]
model:
  encoder:
    n_fft: 1024
    hop: 640
    bands: 32
    channels: [8, 32, 48]
    pooling: [[2, 4], [2, 2], [1, 2]]
    hidden: 48
    layers: 1
    dropout: 0
train:
  schedule: one_cycle
  lr: 5e-3
  clip_gradients: 1
  ramp_epochs: 6
