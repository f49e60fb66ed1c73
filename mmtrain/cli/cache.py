"""Show the cache of decoded rows, or empty it. Nothing in it is needed to resume or to predict."""

import time

from mmtrain import terminal
from mmtrain.cli.arguments import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("cache", __doc__)
    parser.add_argument("--clear", action="store_true", help="remove all decoded rows and the demo data")
    parser.add_argument("overrides", nargs="*", default=[], metavar="OVERRIDE", help="such as cache_dir=PATH")
    given = parser.parse_intermixed_args(arguments)
    from mmtrain.config.compose import Composer

    cache = Composer().job(given.overrides).config.cache()
    entries: dict[str, tuple[float, int]] = {}
    for used, size, path in cache.segments():
        entries[path.parent.name] = used, size + entries.get(path.parent.name, (0, 0))[1]
    total = f"{sum(size for _, size in entries.values()) / 1e6:,.1f} MB"
    if given.clear:
        cache.clear()
        terminal.say(f"Emptied {cache.folder}: {total} freed.")
        return 0
    terminal.say(f"{cache.folder}: {total} of at most {cache.limit / 1e9:g} GB (cache_gigabytes).")
    if entries:
        lines = [[name[:8], f"{size / 1e6:,.1f}", time.ctime(used)] for name, (used, size) in entries.items()]
        terminal.table(["entry", "MB", "last used"], lines)
    return 0
