data:
  inputs:
    photo:
      type: image
      column: null
      pattern: photos/{id}.png
      reader: null
      files: []
      normalize: standard
      size: null
      fit: stretch
      bands: null
      band_axis: null
      nodata: null
      augment: null
    note:
      type: text
      column: null
      pattern: null
      reader: null
      files: []
      lowercase: true
      tokens: words
      min_count: null
      max_length: 2048
    weight:
      type: number
      column: null
      pattern: null
      reader: null
      files: []
      normalize: standard
    region:
      type: category
      column: null
      pattern: null
      reader: null
      files: []
  targets:
    digit:
      type: category
      column: null
      pattern: null
      reader: null
      files: []
      loss: null
      weight: 1.0
      metrics: []
      class_weights: balanced
    price:
      type: number
      column: null
      pattern: null
      reader: null
      files: []
      loss: null
      weight: 1.0
      metrics: []
    tags:
      type: multilabel
      column: null
      pattern: null
      reader: null
      files: []
      loss: null
      weight: 2.0
      metrics: []
      class_weights: null
      separator: null
  source:
    type: table
    path: ~/.cache/mmtrain/demo/mixed/orders.csv
    header: null
    delimiter: null
    quoting: null
    decimal: null
    skip_rows: null
    sheet: null
    encoding: null
  split:
    validation: 0.15
    test: 0.15
    group: customer
    folds: null
    fold: 0
    seed: 0
  examples:
    type: rows
  row_weight: null
  on_bad_row: stop
model:
  towers:
    image:
      type: cnn
      filters:
      - 4
      stride: null
      norm: batch
      pooling: null
      units: null
    text:
      type: bilstm
      embedding_size: 6
      units: 4
      pooling: max
      overlap: true
      keep_rare_words: false
      vectors: null
      vector_words: 10000
    number:
      type: dense
      hidden:
      - 16
    category:
      type: embedding
      units: 16
  share: null
  combiner: null
  hidden:
  - 8
  dropout: 0.2
  takes: null
  type: null
  options: {}
optimizer:
  type: adam
  learning_rate: 0.001
  weight_decay: 0.0
  momentum: 0.9
  clip_norm: null
  schedule: plateau
  plateau_epochs: 4
train:
  epochs: 2
  batch_size: null
  patience: 10
  monitor: null
  monitor_mode: null
  checkpoint_seconds: 180.0
  precision: float32
  workers: 1
  start_from: null
  callbacks: []
  report: false
seed: 0
cache_dir: ~/.cache/mmtrain
cache_gigabytes: 20.0
