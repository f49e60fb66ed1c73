"""Print a run's metrics on labelled data, by default on its test split."""

import json

from mmtrain.cli.arguments import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("evaluate", __doc__)
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("path", nargs="?", metavar="PATH", help="labelled data of the kind trained on")
    parser.add_argument("--json", action="store_true", help='print {"loss": x, TARGET: {METRIC: x}}')
    parser.add_skip_argument()
    given = parser.parse_intermixed_args(arguments)
    from mmtrain.cli.summary import show_scores
    from mmtrain.runs.run import Run

    metrics = Run(given.run).evaluate(given.path, given.skip_bad_rows)
    if given.json:
        print(json.dumps(metrics))
    else:
        show_scores({"score" if given.path else "test": metrics})
    return 0
