"""The devices and workers that train one model."""

import json
import os
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np


def _slurm_tasks() -> int:
    return int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))


def is_chief() -> bool:
    """Whether this process is the one that writes the run folder."""
    if "TF_CONFIG" not in os.environ:
        return _slurm_tasks() == 1 or os.environ["SLURM_PROCID"] == "0"
    config = json.loads(os.environ["TF_CONFIG"])
    task, first = config.get("task", {}), "chief" if "chief" in config.get("cluster", {}) else "worker"
    return task.get("type", first) == first and int(task.get("index", 0)) == 0


def is_member() -> bool:
    """Whether this process was started as one of several workers."""
    jobs = json.loads(os.environ.get("TF_CONFIG", "{}")).get("cluster", {})
    return sum(map(len, jobs.values())) > 1 or _slurm_tasks() > 1


@dataclass(frozen=True)
class Cluster:
    """A `tf.distribute` strategy, and this worker's place in it."""

    strategy: Any
    worker: int = 0
    workers: int = 1

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync

    @property
    def own_replicas(self) -> range:
        each = self.replicas // self.workers
        return range(self.worker * each, (self.worker + 1) * each)

    def joined(self, rows: np.ndarray) -> np.ndarray:
        """The rows of all workers, on every worker."""
        if self.workers == 1:
            return rows
        from mmtrain.backend import tf

        def part(context: Any) -> Any:
            is_first = context.replica_id_in_sync_group == self.own_replicas[0]
            return tf.constant((rows if is_first else rows[:0]).astype(np.float64))

        parts = self.strategy.experimental_distribute_values_from_function(part)
        return self.strategy.gather(parts, axis=0).numpy().astype(rows.dtype)

    def chiefs(self, values: list[float]) -> list[float]:
        """The chief's values, on every worker, so that all make the same decisions."""
        if self.workers == 1:
            return values
        from mmtrain.backend import tf

        mine = tf.constant(np.where(self.worker == 0, values, 0.0) / len(self.own_replicas))
        return self.strategy.reduce("SUM", self.strategy.run(tf.identity, (mine,)), axis=None).numpy().tolist()


@cache
def join() -> Cluster:
    """Workers from TF_CONFIG or Slurm; else all GPUs; else the one device. Call it before any other TensorFlow work."""
    from mmtrain.backend import tf

    if is_member():
        resolvers = tf.distribute.cluster_resolver
        resolver = (
            resolvers.TFConfigClusterResolver() if "TF_CONFIG" in os.environ else resolvers.SlurmClusterResolver()
        )
        jobs = resolver.cluster_spec().as_dict()
        worker = resolver.task_id + (resolver.task_type != "chief" and "chief" in jobs)
        return Cluster(tf.distribute.MultiWorkerMirroredStrategy(resolver), worker, sum(map(len, jobs.values())))
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return Cluster(tf.distribute.MirroredStrategy(devices) if len(devices) > 1 else tf.distribute.get_strategy())
