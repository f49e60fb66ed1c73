"""Train multi-input Keras models from ten lines of YAML.

examples:
  mmtrain data=images model=dual_cnn               train on demo data
  mmtrain init pairs.csv --name pairs              write conf/data/pairs.yaml for your own table or folder
  mmtrain check data=pairs                         see what training would see
  mmtrain data=pairs train.epochs=5                train on it
  mmtrain -m data=pairs seed=0,1,2                 a sweep, with a leaderboard
  mmtrain predict outputs/RUN new.csv --out scored.csv

commands, each with its own --help:
  resume     continue a run or a sweep             evaluate   score a run on labelled data
  predict    write predictions for new data        compare    rank runs
  init       write a config for your data          export     write a SavedModel or ONNX model
  check      read config and data; train nothing   cache      show or empty the cache

built-in options; yours go in ./conf/GROUP/NAME.yaml:
  data=       images, text_pairs, image_folders, image_pairs, masks, mixed
  model=      auto, dual_cnn, cnn, siamese_bilstm, siamese_bilstm_minimal, siamese_cnn, unet, pretrained
  optimizer=  adam, adamw, sgd
  experiment= quick
"""

from mmtrain import terminal
from mmtrain.cli.arguments import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("", __doc__)
    parser.add_config_arguments()
    parser.add_argument("-c", "--cfg", choices=["job", "hydra", "all"], help="print the config; train nothing")
    parser.add_argument("--resolve", action="store_true", help="accepted with --cfg; a job is always shown resolved")
    parser.add_argument("--version", action="store_true", help="print the version")
    given = parser.parse_intermixed_args(arguments)
    if given.version:
        from importlib import metadata

        terminal.say(f"mmtrain {metadata.version('mmtrain')}")
        return 0
    from mmtrain.config.compose import Composer

    composer = Composer(given.config_dir)
    if given.cfg:
        from omegaconf import OmegaConf

        from mmtrain.runs.folder import config_text

        if given.cfg != "job":
            print(OmegaConf.to_yaml({"hydra": composer.compose(given.overrides, given.multirun).hydra}), end="")
        if given.cfg != "hydra":
            print(config_text(composer.job(given.overrides).config), end="")
        return 0
    if given.multirun:
        from mmtrain.sweeps.sweep import start

        return start(composer, given.overrides)
    job = composer.job(given.overrides)
    from mmtrain import runner
    from mmtrain.cli.summary import show_run

    show_run(runner.train(job))
    return 0
