# audiotk run esc10                      downloads ESC-50 (600 MB), which holds ESC-10
# audiotk run esc10 data.path=FOLDER     a copy of ESC-50, or ESC-10's class folders
#
# The settings are those of `esc50`. They were revised once after an ESC-10 score had been seen, which may flatter it.
extends: esc50
title: ESC-10 from scratch, over the five official folds
data: esc10
model:
  encoder: {sample_rate: 32000}
train: {epochs: 150}
