data:
  inputs:
    square:
      type: image
      column: null
      pattern: null
      reader: null
      files: []
      normalize: standard
      size: null
      fit: stretch
      bands: null
      band_axis: null
      nodata: null
      augment: null
    strip:
      type: image
      column: null
      pattern: null
      reader: null
      files: []
      normalize: standard
      size: null
      fit: stretch
      bands: null
      band_axis: null
      nodata: null
      augment: null
  targets:
    label:
      type: category
      column: null
      pattern: null
      reader: null
      files: []
      loss: null
      weight: 1.0
      metrics: []
      class_weights: null
  source:
    type: table
    path: ~/.cache/mmtrain/demo/images/records.jsonl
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
    group: null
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
  share: false
  combiner: null
  hidden:
  - 8
  dropout: 0.2
  takes:
  - image
  - image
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
