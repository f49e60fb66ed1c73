"""Ways to turn rows into examples, one module a `type`."""
