"""Towers, a combiner and heads, wired by name."""
