# A search with Optuna. docs/sweeps.md lists the options.
_target_: mmtrain.sweeps.record.SearchSpec
params: {}
