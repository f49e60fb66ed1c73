source: {type: folders, path: background, depth: 2}
split: {validation: 0.1, test: 0}
examples: {type: pairs}
inputs:
  image:
    type: image
    size: [32, 32]
    augment: {rotate: 15, shear: 0.2, scale: 0.15, shift: 0.08}
targets:
  label: {type: category}
