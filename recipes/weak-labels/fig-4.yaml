title: "Fig. 4: L_p beside the other fixed aggregators"
views:
  - response:
      mean: mean
      softmax: softmax
      p = 2: {name: lp, p: 2}
      p = 5: {name: lp, p: 5}
      p = 10: {name: lp, p: 10}
      p = 100: {name: lp, p: 100}
      max: max
    note: Frames score 1 during the event and 0 outside it.
