"""From Hydra's YAML and overrides to a validated `Config`."""
