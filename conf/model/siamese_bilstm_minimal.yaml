# The textbook network: Embedding(100), BiLSTM(64) final states, absolute difference, one Dense.
takes: [text, text]
share: true
towers:
  text: {type: bilstm, embedding_size: 100, units: 64, pooling: final, overlap: false, keep_rare_words: true}
combiner: difference
hidden: []
dropout: 0
