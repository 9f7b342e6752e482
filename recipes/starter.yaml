# audiotk run starter [data.path=FOLDER] [data.negatives=FOLDER]
#
# Its model.safetensors is the one that ships as `--model starter`. Fold 5 is kept out, to test it on.
# That model's negatives were written by tests/benchmarks/starter_negatives.py; docs/scanning.md credits them.
extends: default
title: The starter model, on ESC-10
data: esc10
model:
  encoder: {name: cnn, sample_rate: 16000}
  head: {name: twin, dilations: []} # clip labels would not train those layers
  # The thresholds keep the false alarms near 20 an hour on the training clips of ESC-50's other classes.
  detector:
    name: edges
    merge_gap: 1
    class_thresholds:
      Baby cry: 0.9996
      Chainsaw: 0.998
      Clock tick: 0.996
      Dog bark: 0.98
      Fire crackling: 0.9996
      Helicopter: 0.992
      Person sneeze: 0.996
      Rain: 0.988
      Rooster: 0.992
      Sea waves: 0.9992
  window: 5
  band: null
folds: [5]
train:
  epochs: 72
  lr: 1.5e-3
  weight_decay: 0.05
  validation: 0.1
  review: false
  noise_clips: 0.1
  softmax_weight: 1
  threshold: 0.99
  sustain: 0.4
about: >-
  The starter model knows only ten sounds: baby cry, chainsaw, clock tick, dog bark, fire crackling, helicopter,
  person sneeze, rain, rooster and sea waves. It was trained on ESC-10 (K. Piczak and Freesound authors, CC BY 3.0).
