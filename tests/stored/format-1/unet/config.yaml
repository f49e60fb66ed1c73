data:
  inputs:
    image:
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
      augment:
        flip: both
        quarter_turns: false
        rotate: 0.0
        shear: 0.0
        scale: 0.0
        shift: 0.0
        crop: 0.0
        brightness: 0.0
        contrast: 0.0
        color: 0.0
  targets:
    mask:
      type: mask
      column: null
      pattern: null
      reader: null
      files: []
      loss: null
      weight: 1.0
      metrics: []
      class_weights: null
      classes:
        ground: 0
        disc: 128
        box: 255
      ignore: null
  source:
    type: files
    path: ~/.cache/mmtrain/demo/masks
    columns:
      image: images/*.png
      mask: masks/*_mask.png
  split:
    validation: 0.15
    test: 0.15
    group: null
    folds: null
    fold: 0
    seed: 0
  examples:
    type: patches
    size:
    - 32
    - 32
    per_row: 4
  row_weight: null
  on_bad_row: stop
model:
  towers:
    image:
      type: unet
      filters:
      - 3
      - 4
      norm: batch
  share: null
  combiner: null
  hidden:
  - 128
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
