# Demo: JSON Lines records that name two images of different shapes. The ten classes need both.
source: {type: table, path: "${cache_dir}/demo/images/records.jsonl"}
inputs:
  square: {type: image}
  strip: {type: image}
targets:
  label: {type: category}
