extends: weak-labels/fig-9
title: "Fig. 10: training clip length, by event duration"
exclude: [{Test clip: 1 s}, {Test clip: 5 s}, {Test clip: 10 s}]
views:
  - figure: true
    rows: [Test clip, event duration]
    columns: Training clip
    dashed: train
    note: Dashed where these events have D < 1 in every training clip.
claims:
  - claim: On 0.5 s test clips the training length hardly matters (10 s against 0.5 s)
    where: {Test clip: 0.5 s}
    this: {Training clip: 10 s}
    than: {Training clip: 0.5 s}
    within: 5
  - claim: The shortest events in 3 s clips fail after ideal training (against 3 s training)
    where: {Test clip: 3 s, event duration: first}
    this: {Training clip: 3 s}
    than: {Training clip: ideal}
  - claim: On ideal test clips, ideal training is best (against 10 s training)
    where: {Test clip: ideal}
    this: {Training clip: ideal}
    than: {Training clip: 10 s}
