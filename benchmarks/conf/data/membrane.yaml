source:
  type: files
  path: ${oc.env:MMTRAIN_TEST_DATA}/membrane
  columns: {image: "image/*.png", mask: "label/*.png"}
examples: {type: patches, size: [128, 128], per_row: 16}
inputs:
  image: {type: image}
targets:
  mask: {type: mask}
