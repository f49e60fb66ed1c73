"""TensorFlow and Keras. Import them from here, so that they start quietly."""

import warnings
from contextlib import suppress

from mmtrain import machine, startup

with startup.quiet():
    import keras
    import tensorflow as tf

tf.get_logger().setLevel("ERROR")
# Inputs are bound by their keys in a dict. A column's name, such as "#1 String", cannot always name a tensor too.
warnings.filterwarnings("ignore", "When providing `inputs` as a dict")

__all__ = ["keras", "set_threads", "tf"]


def set_threads(small_matrices: bool) -> None:
    """Small matrices are quickest with a core each; large ones share all cores. TensorFlow takes this only once."""
    cores = machine.cores()
    machine.keep_freed_memory()
    # oneDNN's fused dense layers take longer to set up than small ones take to run.
    tf.config.optimizer.set_experimental_options({"remapping": not small_matrices})
    with suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(1 if small_matrices else cores)
        tf.config.threading.set_inter_op_parallelism_threads(cores)
