title: "Fig. 3: mean and max pooling"
views:
  - response: {mean: mean, max: max}
    frame_scores: [0.1, 0.9]
    note: Frames score 0.9 during the event and 0.1 outside it.
