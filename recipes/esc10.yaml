# audiotk run esc10                      downloads ESC-50 (600 MB), which holds ESC-10
# audiotk run esc10 data.path=FOLDER     a copy of ESC-50, or ESC-10's class folders
#
# Every fold is a test fold, so nothing here was chosen on ESC-10: the settings are those of `esc50`.
extends: esc50
title: ESC-10 from scratch, over the five official folds
data: esc10
model:
  encoder: {sample_rate: 32000}
train: {epochs: 150}
