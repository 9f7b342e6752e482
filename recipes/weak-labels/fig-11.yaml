extends: weak-labels/base
title: "Fig. 11: truncating the training events, by test event duration"
evaluate:
  aggregator: {name: lp, p: 5}
  data: {truncate: null}
sweep:
  Truncated to (s): {key: data.truncate, values: $truncations}
views:
  - {figure: true, rows: [event duration], columns: Truncated to (s)}
claims:
  - claim: The shortest events gain from strong truncation in training (0.5 s against none)
    where: {event duration: first}
    this: {Truncated to (s): 0.5}
    than: {Truncated to (s): last}
  - claim: The longest events fail after truncation to 0.2 s
    where: {event duration: last}
    this: {Truncated to (s): last}
    than: {Truncated to (s): first}
