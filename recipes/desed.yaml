# audiotk run desed data.path=FOLDER       with DESED's metadata/ and audio/
title: The DCASE 2020 Task 4 baseline, a mean teacher on weak, strong and unlabelled clips
task: tagging
data: desed
model:
  encoder: crnn
  aggregator: class_attention
train:
  epochs: 200
  streams: {weak: 6, unlabelled: 12, strong: 6}
  optimizer: adam
  lr: 1e-3
  weight_decay: 0
  schedule: ramp
  ramp_epochs: 50
  teacher: {weight: 2, decay: 0.999, noise: 2020}
  loss: finest
  smoothing: 0.45
  calibrate: false
  select: event_f1_macro
