"""TensorFlow and Keras. Import them from here, so that they start quietly."""

import os
import warnings

from mmtrain import startup

os.environ["KERAS_BACKEND"] = "tensorflow"
with startup.quiet():
    import keras
    import tensorflow as tf

tf.get_logger().setLevel("ERROR")
# Inputs are bound by their keys in a dict. A column's name, such as "#1 String", cannot always name a tensor too.
warnings.filterwarnings("ignore", "When providing `inputs` as a dict")

__all__ = ["keras", "tf"]
