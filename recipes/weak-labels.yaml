# audiotk run weak-labels --dry-run
# At this scale it downloads the DESED soundbank and needs a GPU. docs/weak-labels.md shows how to scale it down.
title: Analysis of weak labels for sound event tagging (Turpault, Serizel and Vincent, 2021)
include:
  - weak-labels/fig-3
  - weak-labels/fig-4
  - weak-labels/fig-6
  - weak-labels/fig-7
  - weak-labels/table-1
  - weak-labels/table-2
  - weak-labels/table-3
  - weak-labels/table-4
  - weak-labels/training-size
  - weak-labels/fig-9
  - weak-labels/fig-10
  - weak-labels/fig-11
  - weak-labels/table-5
