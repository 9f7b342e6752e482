# audiotk run clotho-fast                    downloads Clotho v2.1 and mn10 (20 MB)
# audiotk run clotho-fast data.path=FOLDER model.encoder.weights=FILE
#
# Its settings are usual ones for a small transformer. They were not tuned on Clotho.
title: A transformer on frozen mn10 features, on Clotho
task: captioning
data: clotho
model:
  encoder: mn10
  decoder: transformer
  search: {name: beam, width: 4, length_penalty: 1, min_length: 3, no_repeat: 3}
train:
  epochs: 40
  batch_size: 32
  lr: 1e-3
  weight_decay: 0.1
  clip_gradients: 1
  select: loss
  teacher_forcing: 1
  objective: {name: caption, label_smoothing: 0.1}
  augmentations: [{name: dropout, p: 0.5}]
evaluate:
  searches:
    Greedy: greedy
    Beam 4: {name: beam, width: 4, length_penalty: 1, min_length: 3, no_repeat: 3}
