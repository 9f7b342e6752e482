# audiotk run esc10                      downloads ESC-50 (600 MB), which holds ESC-10
# audiotk run esc10 data.path=FOLDER     a copy of ESC-50, or ESC-10's class folders
#
# Every fold is a test fold, so nothing here was chosen on ESC-10: the settings come from the other
# 40 classes of ESC-50, and the last epoch is the one that is scored.
title: ESC-10 from scratch, over the five official folds
task: tagging
data: esc10
model:
  encoder: cnn
  aggregator: attention
train:
  epochs: 120
  batch_size: 32
  lr: 1.5e-3
  weight_decay: 0.05
  validation: 0
  select: last
  pad: loop
  augmentations:
    - {name: shift, stretch: 0.15}
    - frequency_shift
    - gain
    - {name: mix, probability: 0.7, labels: union}
