# Two images through one CNN.
takes: [image, image]
share: true
towers:
  image: {type: cnn}
