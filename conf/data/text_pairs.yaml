# Demo: pairs of sentences of varying length. Does the second agree with the first?
source: {type: table, path: "${cache_dir}/demo/text_pairs/pairs.csv"}
inputs:
  first: {type: text}
  second: {type: text}
targets:
  relation: {type: category}
