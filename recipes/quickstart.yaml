# audiotk run quickstart
title: A first tagger, on synthetic sounds
task: tagging
data: {name: synthetic, clips: 300}
model:
  encoder: {name: cnn, channels: [16, 32, 48], strides: [[2, 2], [2, 2], [1, 2]], width: 64, dilations: [1]}
  aggregator: linear_softmax
train:
  epochs: 15
  lr: 5e-3
  augmentations: [shift, gain]
about: Knows five synthetic sounds (beep, chirp, hiss, hum, siren) and no real ones.
next_steps: |
  These scores are on synthetic sounds. Next, try:
    audiotk detect FILE --model {out}
    audiotk run quickstart model.aggregator=max --out {out}-max
    audiotk train YOUR_CLASS_FOLDERS --out runs/mine
    audiotk list
