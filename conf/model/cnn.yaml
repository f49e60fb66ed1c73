# One image.
takes: [image]
towers:
  image: {type: cnn}
