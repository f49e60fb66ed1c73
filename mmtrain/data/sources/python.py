"""The `python` source."""

from pathlib import Path

from mmtrain.data.rows import Rows
from mmtrain.data.sources.base import Source
from mmtrain.errors import UserError, user_code
from mmtrain.spec import import_object


class Python(Source):
    """Rows that your own function yields as dicts. Other paths, such as a test file, are read as tables."""

    function: str | None = None
    """The dotted path of a function that takes no arguments; not set where the rows are passed in from Python."""

    def read(self, path: str | None = None) -> Rows:
        if path is not None:
            return Source.model_validate({"type": "table", "path": path}).read()
        if self.function is None:
            raise UserError("data.source.function is not set, so pass the rows themselves, from Python: rows=...")
        function = import_object(self.function)
        with user_code(self.function):
            records = list(function())
        return Rows.from_records(records, self.function, Path.cwd())
