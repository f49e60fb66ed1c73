"""Read the config and all the data, and show what training would see. Nothing is trained.

It exits 2 if training would stop on bad rows. With -m it lists a sweep's jobs instead.
"""

from pathlib import Path

from mmtrain.cli.arguments import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("check", __doc__)
    parser.add_config_arguments()
    parser.add_argument("--all", action="store_true", help="list every class and every duplicate, however many")
    parser.add_argument(
        "--picture", type=Path, default="outputs/check.png", metavar="FILE", help="default: %(default)s"
    )
    given = parser.parse_intermixed_args(arguments)
    from mmtrain.config.compose import Composer

    composer = Composer(given.config_dir)
    if given.multirun:
        from mmtrain.sweeps.sweep import list_jobs

        return list_jobs(composer, given.overrides)
    config = composer.job(given.overrides).config
    from mmtrain.survey.check import check

    check(config, given.picture, given.all)
    return 0
