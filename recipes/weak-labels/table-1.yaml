extends: weak-labels/tables
title: "Table I: segmentation and batch normalisation"
train: {epochs: $timed_epochs}
sweep:
  Clips:
    masked: {train.mask: both, evaluate.mask: both}
    segmented: {data.density: 1, train.batch_size: 1, train.accumulate: $batch}
  Batch norm:
    without: {model.encoder.batch_norm: false}
    with: {}
exclude: [{Clips: segmented, Batch norm: with}]
views:
  - rows: [Clips]
    columns: Batch norm
    paper: {masked: {without: 54.9, with: 70.2}, segmented: {without: 40.1}}
claims:
  - claim: Batch norm helps
    where: {Test pooling: as trained, Clips: masked}
    this: {Batch norm: with}
    than: {Batch norm: without}
  - claim: Masking beats segmenting
    where: {Test pooling: as trained, Batch norm: without}
    this: {Clips: masked}
    than: {Clips: segmented}
