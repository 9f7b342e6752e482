# audiotk run quickstart-caption
title: A first captioner, on synthetic sounds
task: captioning
data: {name: synthetic, clips: 600, sounds: 3}
model:
  encoder: {name: cnn, channels: [16, 32, 48], strides: [[2, 2], [2, 2], [2, 2]], width: 64, dilations: [1]}
  decoder: {name: attention_lstm, embedding: 32, hidden: 64, attention: 32, positions: 4}
  search: {name: beam, width: 3}
train:
  epochs: 25
  lr: 5e-3
  validation: 0.1
  clip_gradients: 1
  augmentations: [gain]
evaluate: {java: false}
about: Describes five synthetic sounds (beep, chirp, hiss, hum, siren) from templates, and no real ones.
next_steps: |
  These scores are on synthetic sounds with templated captions. Next, try:
    audiotk caption FILE --model {out}
    audiotk run clotho-cnn-tell --dry-run
