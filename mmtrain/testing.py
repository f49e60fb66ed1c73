"""Regression tests for configs: compare what a config builds with a golden text file. See docs/testing.md."""

import difflib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mmtrain.config.compose import Composer
from mmtrain.config.spec import Config
from mmtrain.data.builder import Data
from mmtrain.files import write_text
from mmtrain.runs import prepare
from mmtrain.spec import flattened

__all__ = ["UPDATE", "assert_golden", "assert_text", "snapshot"]

UPDATE = "MMTRAIN_UPDATE_GOLDEN"
"""While this environment variable is 1, golden files are written instead of compared."""


def assert_golden(config: Sequence[str] | Mapping[str, Any], golden: str | os.PathLike[str]) -> None:
    """Fail, with a diff, unless the `snapshot` of a list of overrides or a dict is the text of the file `golden`."""
    __tracebackhide__ = True
    assert_text(snapshot(config), golden)


def assert_text(text: str, golden: str | os.PathLike[str]) -> None:
    """As `assert_golden`, for any text."""
    __tracebackhide__ = True
    path, advice = Path(golden), f"run the tests with {UPDATE}=1, and commit the file"
    if os.environ.get(UPDATE) == "1":
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)
    elif not path.is_file():
        raise AssertionError(f"There is no golden file {path}. To write it, {advice}.")
    elif (before := path.read_text(encoding="utf-8")) != text:
        diff = difflib.unified_diff(before.split("\n"), text.split("\n"), str(path), "now", n=1, lineterm="")
        raise AssertionError("\n".join([f"{path.name} differs:", *diff, f"If that is meant, {advice}."]))


def snapshot(config: Sequence[str] | Mapping[str, Any]) -> str:
    """The resolved config, the dataset's shapes and dtypes and the model's parameter shapes, a fact a line."""
    resolved = Composer().job(config).config
    data = prepare.new_data(resolved)
    sections = {"config": _config(resolved), "dataset": _dataset(resolved, data), "model": _model(resolved, data)}
    return "\n".join("\n".join([f"[{title}]", *lines, ""]) for title, lines in sections.items())


def _config(config: Config) -> Iterator[str]:
    places = {config.cache_dir: "${cache_dir}", os.getcwd(): ".", str(Path.home()): "~"}

    def portable(value: Any) -> Any:
        if isinstance(value, list):
            return [portable(each) for each in value]
        for place, name in places.items() if isinstance(value, str) else ():
            if Path(value).is_relative_to(place) and Path(place).name:
                return "/".join([name, *Path(value).relative_to(place).parts])
        return value

    for key, value in flattened(config.model_dump(mode="json", exclude={"cache_dir"})).items():
        yield f"{key}: {json.dumps(portable(value), ensure_ascii=False)}"


def _dataset(config: Config, data: Data) -> Iterator[str]:
    from mmtrain.data.dataset import as_dataset

    yield from (f"rows.{split}: {count}" for split, count in data.counts().items())
    element = as_dataset(data.batches("train", config.batch_size)).element_spec
    for role, tensors in zip(("inputs", "targets", "weights"), element, strict=False):
        yield from (f"{role}.{name}: {each.dtype.name} {tuple(each.shape)}" for name, each in sorted(tensors.items()))


def _model(config: Config, data: Data) -> Iterator[str]:
    from mmtrain.backend import keras
    from mmtrain.models.backbones import count_parameters
    from mmtrain.models.factory import build_model

    keras.backend.clear_session(free_memory=False)  # Or unnamed layers would be numbered on from earlier tests'.
    model = build_model(config.model, config.data, data.preprocessing.model)
    for layer in model.layers:
        for weight in layer.weights:
            path = f"{layer.name}/{weight.path.removeprefix(f'{layer.name}/')}"
            yield f"{path}: {tuple(weight.shape)}{'' if weight.trainable else ' not trained'}"
    yield from (f"outputs.{name}: {tuple(each.shape)}" for name, each in sorted(model.output.items()))
    yield f"parameters: {count_parameters(model)}"
