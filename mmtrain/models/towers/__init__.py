"""Towers, one module a `type`. Each imports Keras only in `build`."""
