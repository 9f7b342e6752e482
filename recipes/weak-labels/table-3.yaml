extends: weak-labels/tables
title: "Table III: masking at training, at test, or both"
sweep:
  Mask:
    input and output: {let.mask: both}
    output only: {let.mask: output}
  Applied at:
    training: {train.mask: $mask, let.epochs: $timed_epochs}
    test: {evaluate.mask: $mask}
    both: {train.mask: $mask, evaluate.mask: $mask, let.epochs: $timed_epochs}
views:
  - rows: [Mask]
    columns: Applied at
    paper:
      input and output: {training: 33.8, test: 69.8, both: 70.2}
      output only: {training: 44.5, test: 67.6, both: 70.2}
claims:
  - claim: Training on masked clips fails on unmasked ones
    where: {Test pooling: as trained, Mask: input and output}
    this: {Applied at: both}
    than: {Applied at: training}
  - claim: Masking only the output is as good as masking both
    where: {Test pooling: as trained, Applied at: both}
    this: {Mask: output only}
    than: {Mask: input and output}
    within: 5
  - claim: Masking only at test is as good as masking throughout
    where: {Test pooling: as trained, Mask: input and output}
    this: {Applied at: test}
    than: {Applied at: both}
    within: 5
