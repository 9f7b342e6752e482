# audiotk run clotho-cnn-tell                downloads Clotho v2.1 and the PANNs weights
# audiotk run clotho-cnn-tell data.path=FOLDER model.encoder.weights=FILE
extends: clotho-lat
title: CNN-Tell on Clotho (Labbé and Pellegrini, 2021, Table 3)
model:
  encoder: {name: cnn14_att, frozen: true}
train:
  # The encoder's last dropout, applied to its cached features.
  augmentations: [{name: dropout, p: 0.5}]
evaluate:
  paper:
    Greedy: {bleu_1: 0.523, bleu_2: 0.316, bleu_3: 0.191, bleu_4: 0.109, meteor: 0.309, rouge_l: 0.231, cider_d: 0.287, spice: 0.104, spider: 0.195}
    Beam 10: {bleu_1: 0.541, bleu_2: 0.358, bleu_3: 0.243, bleu_4: 0.159, meteor: 0.327, rouge_l: 0.235, cider_d: 0.351, spice: 0.110, spider: 0.231}
