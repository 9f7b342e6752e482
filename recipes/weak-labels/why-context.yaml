# A network trained on 10 s clips has met neither a clip with no surroundings nor a fragment of an event.
# The trainings are those of Fig. 9 and Fig. 11 in `weak-labels-scaled`.
extends: weak-labels/base
title: "Why the training length matters on 0.5 s clips: surroundings or fragments"
evaluate: {aggregator: {name: lp, p: 5}}
sweep:
  Training:
    0.5 s clips: {data.clip_seconds: 0.5}
    10 s clips: {}
    10 s clips, p = 100: {model.aggregator.p: 100}
    0.5 s events in 10 s clips, p = 100: {data.truncate: 0.5, model.aggregator.p: 100}
  Test:
    0.5 s clips: {evaluate.data.clip_seconds: 0.5, evaluate.data.truncate: null}
    0.5 s events in 10 s clips: {evaluate.data.clip_seconds: null, evaluate.data.truncate: 0.5, evaluate.mask: output}
views:
  - {rows: [Training], columns: Test, note: "In 10 s test clips, only the event's frames are pooled."}
claims:
  - claim: Surroundings help a network trained on 10 s clips to name 0.5 s of an event
    where: {Training: 10 s clips}
    this: {Test: 0.5 s events in 10 s clips}
    than: {Test: 0.5 s clips}
  - claim: Training on fragments helps on 0.5 s clips (in 10 s clips, against whole events)
    where: {Test: 0.5 s clips}
    this: {Training: "0.5 s events in 10 s clips, p = 100"}
    than: {Training: "10 s clips, p = 100"}
