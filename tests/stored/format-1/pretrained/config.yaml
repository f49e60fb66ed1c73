data:
  inputs:
    image:
      type: image
      column: null
      pattern: null
      reader: null
      files: []
      normalize: standard
      size:
      - 16
      - 16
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
    type: folders
    path: ~/.cache/mmtrain/demo/image_folders
    depth: 1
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
      type: pretrained
      preset: run/preset
      trainable: false
      learning_rate_factor: 0.05
      pooling: mean
      fit: crop
    text:
      type: pretrained
      preset: null
      trainable: false
      learning_rate_factor: 0.05
      pooling: mean
      fit: crop
  share: null
  combiner: null
  hidden: []
  dropout: 0.0
  takes: null
  type: null
  options: {}
optimizer:
  type: adam
  learning_rate: 0.03
  weight_decay: 0.0
  momentum: 0.9
  clip_norm: null
  schedule: plateau
  plateau_epochs: 4
train:
  epochs: 2
  batch_size: 4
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
