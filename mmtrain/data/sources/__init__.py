"""Sources of rows, one module a `type`."""
