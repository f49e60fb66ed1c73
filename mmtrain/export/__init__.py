"""Writing a run's model in a form that runs without mmtrain."""
