"""mmtrain's own command line, but on Keras's own LSTM, batch normalisation and Adam."""

from mmtrain.backend import keras
from mmtrain.cli.main import run
from mmtrain.models.layers import BatchNorm
from mmtrain.models.recurrent import stock_layers
from mmtrain.training import optimizers

optimizers.Adam = keras.optimizers.Adam
del BatchNorm.call, BatchNorm._moments
with stock_layers():
    run()
