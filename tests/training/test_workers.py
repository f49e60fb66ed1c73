"""One model on several devices or processes. Workers listen on every interface, so they get a network of their own."""

import subprocess
import sys

import pytest
from support import COMMAND, largest_difference, mmtrain, read_json, scores_by_epoch, write

EXACT = ["model.dropout=0", "train.epochs=1", "train.report=false"]
TWO_DEVICES = """
import sys
from mmtrain.backend import tf
cpu, device = tf.config.list_physical_devices("CPU")[0], tf.config.LogicalDeviceConfiguration()
tf.config.set_logical_device_configuration(cpu, [device, device])
import mmtrain
mmtrain.train(sys.argv[1:])
assert mmtrain.training.cluster.join().replicas == 2
"""
SMOOTH = """
from keras import Sequential, layers
from mmtrain.models.layers import BatchNorm
def tower(column):
    convolution = layers.Conv2D(8, 4, 2, use_bias=False)
    return Sequential([convolution, BatchNorm(), layers.Activation("silu"), layers.Flatten()])
"""
DIES = """
import json, os, keras
class Dies(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        if epoch == 2 and json.loads(os.environ["TF_CONFIG"])["task"]["index"] == 1:
            os.kill(os.getpid(), 9)
"""


@pytest.fixture
def on_loopback(project):
    if subprocess.run(["unshare", "-n", "true"]).returncode:
        pytest.skip("needs a network namespace")

    def run(*arguments, status=0):
        command = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *COMMAND, *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.mark.parametrize(
    "job",
    [
        "data=images model=dual_cnn train.precision=float64 train.batch_size=31",
        "data=text_pairs model=siamese_bilstm train.precision=float64 train.batch_size=31 optimizer.clip_norm=0.5",
        # In float32, rounding may tip a ReLU or a max-pool, as it does with another number of threads. These have none.
        "data=images model=dual_cnn model.towers.image.type=smooth.tower model.hidden=[] train.batch_size=31",
        "data=text_pairs model=siamese_bilstm_minimal train.batch_size=17",
    ],
)
def test_two_workers_match_one(on_loopback, job):
    write("smooth.py", SMOOTH)
    mmtrain(*job.split(), *EXACT, "hydra.run.dir=one")
    on_loopback(*job.split(), *EXACT, "hydra.run.dir=two", "train.workers=2")
    assert largest_difference("one", "two") < 1e-5
    assert scores_by_epoch("one")[0]["accuracy"] == scores_by_epoch("two")[0]["accuracy"]


def test_two_devices_match_one_even_with_a_batch_of_one_row(project):
    job = ["data=text_pairs", "data.split.validation=0.49", "data.split.test=0.495", "train.batch_size=2", *EXACT]
    mmtrain(*job, "hydra.run.dir=one")
    assert read_json("one/metrics.json")["rows"]["train"] % 2
    subprocess.run([sys.executable, "-c", TWO_DEVICES, *job, "hydra.run.dir=two"], check=True)
    assert largest_difference("one", "two") < 1e-5


def test_when_a_worker_dies_the_others_say_so_and_resume_finishes(on_loopback):
    write("dies.py", DIES)
    job = ["data=text_pairs", "train.epochs=3", "train.workers=2", "train.callbacks=[dies.Dies]", "hydra.run.dir=run"]
    message = on_loopback(*job, status=1).stderr
    assert "Another worker has stopped" in message and "mmtrain resume run" in message and "Traceback" not in message
    assert "from epoch 3" in on_loopback("resume", "run", "train.callbacks=[]").stdout
    assert read_json("run/run.json")["status"] == "finished"
