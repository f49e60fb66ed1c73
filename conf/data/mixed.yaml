# Demo: an image, a text, a number and a category in; a class, a number and tags out.
source: {type: table, path: "${cache_dir}/demo/mixed/orders.csv"}
split: {group: customer}
inputs:
  photo: {type: image, pattern: "photos/{id}.png"}
  note: {type: text}
  weight: {type: number}
  region: {type: category}
targets:
  digit: {type: category, class_weights: balanced}
  price: {type: number}
  tags: {type: multilabel, weight: 2}
