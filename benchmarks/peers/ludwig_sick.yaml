input_features:
  - name: sentence_A
    type: text
    encoder: {type: rnn, cell_type: lstm, bidirectional: true, embedding_size: 100, state_size: 64, reduce_output: last}
  - {name: sentence_B, type: text, tied: sentence_A}
output_features:
  - {name: entailment_judgment, type: category}
preprocessing:
  split: {type: random, probabilities: [0.98, 0.01, 0.01]}
trainer: {epochs: 4, batch_size: 32, early_stop: -1}
