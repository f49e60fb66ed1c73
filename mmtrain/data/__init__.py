"""From files to batches. Only `dataset` imports TensorFlow."""
