"""Input and target types, one module a `type`."""
