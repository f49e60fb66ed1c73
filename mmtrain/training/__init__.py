"""The Keras fit loop, its callbacks and its checkpoints."""
