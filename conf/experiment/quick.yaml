# An experiment holds a whole recipe. This one tries a text model for a few epochs.
defaults:
  - override /data: text_pairs
  - override /model: siamese_bilstm

train: {epochs: 3, batch_size: 16}
optimizer: {learning_rate: 0.003}
