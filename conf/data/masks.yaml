# Demo: images of mixed sizes with masks, matched by name, and trained on in patches.
source:
  type: files
  path: ${cache_dir}/demo/masks
  columns: {image: "images/*.png", mask: "masks/*_mask.png"}
examples: {type: patches, size: [32, 32], per_row: 4}
inputs:
  image: {type: image, augment: {flip: both}}
targets:
  mask: {type: mask, classes: {ground: 0, disc: 128, box: 255}}
