"""Continue a run, or a whole sweep, from its newest checkpoint. train.epochs=N extends a finished run."""

from pathlib import Path

from mmtrain.cli.arguments import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("resume", __doc__)
    parser.add_argument("run", metavar="RUN", help="the folder of a run or a sweep")
    parser.add_argument("overrides", nargs="*", metavar="OVERRIDE", help="such as train.epochs=80")
    given = parser.parse_intermixed_args(arguments)
    if Path(given.run, "sweep.json").exists():
        from mmtrain.sweeps.sweep import resume

        return resume(Path(given.run), given.overrides)
    from mmtrain import runner
    from mmtrain.cli.summary import show_run

    show_run(runner.resume(given.run, given.overrides))
    return 0
