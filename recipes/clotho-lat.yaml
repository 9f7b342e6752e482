# audiotk run clotho-lat                     downloads Clotho v2.1
# audiotk run clotho-lat data.path=FOLDER
title: Listen-Attend-Tell on Clotho (Labbé and Pellegrini, 2021, Table 3)
task: captioning
data: clotho
model:
  encoder: pyramidal_bilstm
  decoder: attention_lstm
  search: {name: beam, width: 10}
train:
  epochs: 50
  batch_size: 8
  optimizer: adam
  lr: 5e-4
  weight_decay: 1e-6
  schedule: cosine
  select: loss
  teacher_forcing: 0.98
seed: 1234
evaluate:
  searches:
    Greedy: greedy
    Beam 10: {name: beam, width: 10}
  paper:
    Greedy: {bleu_1: 0.435, bleu_2: 0.229, bleu_3: 0.129, bleu_4: 0.069, meteor: 0.252, rouge_l: 0.195, cider_d: 0.136, spice: 0.067, spider: 0.101}
    Beam 10: {bleu_1: 0.452, bleu_2: 0.262, bleu_3: 0.168, bleu_4: 0.102, meteor: 0.249, rouge_l: 0.193, cider_d: 0.172, spice: 0.071, spider: 0.122}
  note: The paper's METEOR and ROUGE-L are not the standard metrics, so those two columns cannot be compared.
