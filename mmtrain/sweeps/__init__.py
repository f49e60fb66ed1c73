"""Sweeps: many runs, and their leaderboard."""
