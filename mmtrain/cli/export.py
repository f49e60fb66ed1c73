"""Write a run's model so that it runs without mmtrain, and check it against the run on real rows."""

import gc
import os
import shlex
from pathlib import Path

from mmtrain import terminal
from mmtrain.cli.arguments import Parser


def main(arguments: list[str]) -> int:
    parser = Parser("export", __doc__)
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("--format", required=True, choices=["savedmodel", "onnx"])
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--data", metavar="PATH", help="rows to check on; by default the run's own")
    given = parser.parse_args(arguments)
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # A graph that is traced for a GPU may run on no other device.
    gc.set_threshold(700, 2, 2)  # tf2onnx makes dozens of copies of the weights, which only the collector frees.
    from mmtrain.export.write import export
    from mmtrain.runs.run import Run

    out = given.out.expanduser()
    count, difference = export(Run(given.run), given.format, out, given.data)
    terminal.say(f"Wrote {given.out}. On {count} examples it differs from the run by at most {difference:.1e}.")
    terminal.say(f"Next: {shlex.join(['python', str(out / 'example.py')])}")
    return 0
