# Two images of any shapes, each through its own CNN.
takes: [image, image]
share: false
towers:
  image: {type: cnn}
