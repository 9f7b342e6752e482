# Table II has one seed. Table IV trains its masked clip-loss cell with more.
extends: weak-labels/base
title: "Whether the seed explains the frame loss's lead on masked clips"
train: {mask: both, epochs: $timed_epochs}
evaluate: {mask: both}
sweep:
  Training:
    clip loss, seed 0: {}
    clip loss, seed 1: {seed: 1}
    clip loss, seed 2: {seed: 2}
    frame loss, seed 0: {train.loss: frame}
views:
  - {rows: [Training]}
