"""Looking at data before training: drafting its config for `init`, and describing it for `check`."""
