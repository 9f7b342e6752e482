# The system of Fig. 6-7, tested on TWAA. Unless let.baseline names one, it is trained here as the DCASE
# baseline is, on soundscapes of which a quarter have times, a quarter weak labels and half none.
extends: weak-labels/base
title: The baseline that Fig. 6 and 7 test
data: {polyphony: [1, 3], weak: 0.25, unlabelled: 0.5, seed: 1}
model: {aggregator: class_attention, pretrained: $baseline}
train:
  epochs: $timed_epochs
  teacher: {}
  loss: finest
  streams: {weak: 6, unlabelled: 12, strong: 6}
evaluate:
  data: {polyphony: [1, 1], train: 0, validation: 0, seed: 0}
