extends: weak-labels/tables
title: "Table V: a fixed event density"
data: {truncate: 3}
sweep:
  Training:
    train D = 1: {data.density: 1}
    train D = 0.5: {data.density: 0.5}
    train D = 0.1: {data.density: 0.1}
  Test:
    D = 1: {evaluate.data.density: 1}
    D = 0.5: {evaluate.data.density: 0.5}
    D = 0.1: {evaluate.data.density: 0.1}
views:
  - rows: [Training]
    columns: Test
    paper:
      train D = 1: {D = 1: 66.2, D = 0.5: 49.5, D = 0.1: 33.2}
      train D = 0.5: {D = 1: 60.6, D = 0.5: 55.7, D = 0.1: 39.5}
      train D = 0.1: {D = 1: 60.1, D = 0.5: 61.5, D = 0.1: 54.8}
claims:
  - claim: A lower density at test than in training hurts (trained at 1; tested at 1 against 0.1)
    where: {Test pooling: p = 5, Training: train D = 1}
    this: {Test: D = 1}
    than: {Test: D = 0.1}
  - claim: For segmented test clips, segmented training is best (against 0.1)
    where: {Test pooling: p = 5, Test: D = 1}
    this: {Training: train D = 1}
    than: {Training: train D = 0.1}
  - claim: For sparse test clips, sparse training is best (against 1)
    where: {Test pooling: p = 5, Test: D = 0.1}
    this: {Training: train D = 0.1}
    than: {Training: train D = 1}
