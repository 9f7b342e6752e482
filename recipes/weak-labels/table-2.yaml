extends: weak-labels/tables
title: "Table II: clip-level and frame-level loss"
sweep:
  Loss: {key: train.loss, values: [clip, frame]}
  Clips:
    masked: {train.mask: both, evaluate.mask: both, let.epochs: $timed_epochs}
    10 s: {}
views:
  - rows: [Loss]
    columns: Clips
    paper: {clip: {masked: 70.2, 10 s: 62.2}, frame: {masked: 66.0, 10 s: 56.5}}
claims:
  - claim: A clip loss beats a frame loss on masked clips
    where: {Test pooling: as trained, Clips: masked}
    this: {Loss: clip}
    than: {Loss: frame}
  - claim: A clip loss beats a frame loss on 10 s clips, pooled as trained
    where: {Test pooling: as trained, Clips: 10 s}
    this: {Loss: clip}
    than: {Loss: frame}
  - claim: A clip loss beats a frame loss on 10 s clips, pooled with p = 5
    where: {Test pooling: p = 5, Clips: 10 s}
    this: {Loss: clip}
    than: {Loss: frame}
  - claim: Weak labels cost accuracy (masked against 10 s clips)
    where: {Test pooling: as trained, Loss: clip}
    this: {Clips: masked}
    than: {Clips: 10 s}
