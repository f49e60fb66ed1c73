# A mask from one image, or from several of one size, stacked.
towers:
  image: {type: unet}
