"""Rank the runs and sweeps found in some folders by their validation scores, and write a leaderboard."""

from mmtrain.cli.arguments import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("compare", __doc__)
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a run, a sweep, or a folder with some at any depth")
    parser.add_argument("--out", default="outputs/compare", metavar="DIR", help="for the leaderboard (%(default)s)")
    given = parser.parse_intermixed_args(arguments)
    from mmtrain.sweeps.compare import compare

    compare(given.folders, given.out)
    return 0
