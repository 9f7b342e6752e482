# audiotk run compare-poolers                                            on synthetic sounds
# audiotk run compare-poolers data.events=FOLDER data.backgrounds=FOLDER on mixtures of your own
# audiotk run compare-poolers "data={name: manifest, path: LABELS}"      on your own recordings
#
# The networks learn from clip labels alone. Any times fit the detector, on the validation clips, and score its events.
title: Every installed aggregator, trained and tested alike
task: tagging
data: {name: soundscapes, train: 200, validation: 50, test: 200, seconds: 5, snr: [-5, 10], polyphony: [1, 3], pitch: 0}
model:
  encoder: {name: cnn, bands: 40, channels: [16, 32, 48], strides: [[2, 2], [2, 2], [2, 2]], width: 64, dilations: [1]}
train:
  epochs: 20
  lr: 3e-3
  loss: clip
  augmentations: [shift]
sweep:
  Aggregator: {key: model.aggregator, values: installed}
  seed: [0, 1, 2]
views:
  - {title: Ranked by mean average precision, metric: map, rows: [Aggregator], ranked: true}
  - {title: Ranked by F1 at a threshold of 0.5, rows: [Aggregator], ranked: true}
  - {title: Ranked by event F1, metric: event_f1_macro, rows: [Aggregator], ranked: true, optional: true}
  - {title: Ranked by PSDS in scenario 1, metric: psds_1, rows: [Aggregator], ranked: true, optional: true}
