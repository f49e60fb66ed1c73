# Demo: same-or-different pairs drawn from class folders. Validation and test hold classes that training never sees.
source: {type: folders, path: "${cache_dir}/demo/image_pairs"}
examples: {type: pairs}
inputs:
  image: {type: image}
targets:
  label: {type: category}
