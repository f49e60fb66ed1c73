# One vocabulary, embedding and BiLSTM for two texts. It can tell left from right.
takes: [text, text]
share: true
towers:
  text: {type: bilstm}
