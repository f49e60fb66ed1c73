# The primary config. docs/options.md lists every key; those not set here have their defaults there.
defaults:
  - _self_
  - data: images
  - model: auto
  - optimizer: adam
  - experiment: null

cache_dir: ${oc.env:XDG_CACHE_HOME,'~/.cache'}/mmtrain

hydra:
  output_subdir: null
  job:
    name: mmtrain
    chdir: false
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S}_sweep
    subdir: ${hydra.job.num}
