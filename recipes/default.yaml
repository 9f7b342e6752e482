# audiotk train DATA --out DIR
title: Your own sounds
task: tagging
data: {name: manifest, path: clips.csv}
folds: false
model:
  encoder: cnn
  aggregator: {name: linear_softmax, exponent: 0.5}
train:
  epochs: auto
  batch_size: 16
  lr: 1.5e-3
  weight_decay: 0.05
  select: last
  pad: silence
  balance: true
  noise_clips: 0.1
  review: true
  threshold: 0.85
  sustain: 0.2
  augmentations:
    - {name: shift, stretch: 0.3}
    - {name: frequency_shift, bands: 4}
    - equalise
    - {name: mix, probability: 0.5, labels: union}
  frozen_augmentations: [{name: dropout, p: 0.25}]
next_steps: |
  Use the model with:
    audiotk tag AUDIO --model {out}
    audiotk detect AUDIO --model {out}
