# As `auto`, with pretrained image and text towers. They are frozen unless `trainable: true`.
towers:
  image: {type: pretrained}
  text: {type: pretrained}
hidden: [512]
dropout: 0.5
