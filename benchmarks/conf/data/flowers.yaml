source: {type: folders, path: "${oc.env:MMTRAIN_TEST_DATA}/flower_photos"}
inputs:
  image: {type: image, size: [64, 64]}
targets:
  label: {type: category}
