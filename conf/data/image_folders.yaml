# Demo: a folder for each class, with images of mixed sizes.
source: {type: folders, path: "${cache_dir}/demo/image_folders"}
inputs:
  image: {type: image, size: [16, 16]}
targets:
  label: {type: category}
