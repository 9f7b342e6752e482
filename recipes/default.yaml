# audiotk train DATA --out DIR
title: Your own sounds
task: tagging
data: {name: manifest, path: clips.csv}
folds: false
model:
  encoder: cnn
  aggregator: linear_softmax
train:
  epochs: 60
  batch_size: 16
  lr: 1.5e-3
  weight_decay: 0.05
  select: last
  pad: loop
  balance: true
  augmentations:
    - {name: shift, stretch: 0.15}
    - frequency_shift
    - gain
    - {name: mix, probability: 0.5, labels: union}
next_steps: |
  Use the model with:
    audiotk tag AUDIO --model {out}
    audiotk detect AUDIO --model {out}
