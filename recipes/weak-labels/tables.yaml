# The paper does not say how Tables I-V pool at test time, so they show both readings.
extends: weak-labels/base
title: The standard training, under both test poolings
sweep:
  Test pooling:
    as trained: {}
    p = 5: {evaluate.aggregator: {name: lp, p: 5}}
