"""A run's folder, and what is done with a finished run."""
