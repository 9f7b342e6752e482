extends: weak-labels/base
title: "Section V-B: how many training clips, in the ideal scenario"
train: {mask: both, epochs: $timed_epochs}
evaluate: {mask: both}
sweep:
  Training clips: {key: data.train, values: $sizes}
views:
  - {columns: Training clips, note: "The paper finds little change above 1,000 clips."}
