"""Write a run's predictions for a table or folder. The targets need not be there."""

from pathlib import Path

from mmtrain import terminal
from mmtrain.cli.arguments import Parser
from mmtrain.errors import UserError


def main(arguments: list[str]) -> int:
    parser = Parser("predict", __doc__)
    parser.add_argument("run", metavar="RUN")
    parser.add_argument("path", metavar="PATH", help="data of the kind trained on, or a folder of photos")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help=".csv .tsv .json .jsonl .parquet .xlsx")
    parser.add_argument("--embeddings", action="store_true", help="add the towers' vectors")
    parser.add_skip_argument()
    given = parser.parse_args(arguments)
    from mmtrain.data.write import check_writable, write_table
    from mmtrain.runs.predict import predict
    from mmtrain.runs.run import Run

    run, out = Run(given.run), given.out.expanduser()
    if out.exists() and Path(given.path).exists() and out.samefile(given.path):
        raise UserError(f"--out would overwrite the data itself, {given.path}. Name another file.")
    out.parent.mkdir(parents=True, exist_ok=True)
    check_writable(out)
    rows = run.read(given.path)
    write_table(predict(run, rows, given.embeddings, given.skip_bad_rows, out.with_name(f"{out.stem}_masks")), out)
    terminal.say(f"Wrote {len(rows):,} rows to {given.out}")
    return 0
