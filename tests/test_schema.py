"""The generated JSON Schema and options reference."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from mmtrain.config.schema import json_schema, options_reference

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(schema := json_schema())
    return Draft202012Validator(schema)


def test_the_generated_docs_are_current(tmp_path):
    subprocess.run([sys.executable, "-m", "mmtrain.config.schema", tmp_path], check=True)
    for name in ("schema.json", "options.md"):
        is_current = (tmp_path / name).read_text("utf-8") == (ROOT / "docs" / name).read_text("utf-8")
        assert is_current, f"docs/{name} is stale. Run: python -m mmtrain.config.schema docs"


def test_every_built_in_config_passes(validator):
    files = [file for file in ROOT.glob("conf/**/*.yaml") if ROOT / "conf" / "hydra" not in file.parents]
    assert len(files) > 10
    assert [file.name for file in files if not validator.is_valid(yaml.safe_load(file.read_bytes()))] == []


@pytest.mark.parametrize(
    "text",
    [
        "inputs: {a: text, b: {type: my.Column, anything: 1}, c: {type: number, column: 2024}}",
        "split: {validation: null, test: test.csv}",
        "towers: {image: {filters: [8]}, text: towers.build}",
        "{data: {inputs: {a: {size: [8, 8]}}}, train: {epochs: '${seed}', callbacks: [mlflow, {type: a.B, c: 1}]}}",
    ],
)
def test_short_forms_and_own_code_pass(validator, text):
    validator.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "text",
    [
        "imputs: {a: text}",
        "inputs: {a: {type: imag}}",
        "inputs: {a: {type: text, size: [8, 8]}}",
        "inputs: {a: {type: image, augment: {flip: sideways}}}",
        "inputs: {a: {type: image, mean: [0]}}",
        "targets: {a: {type: text}}",
        "source: {type: table, pth: a.csv}",
        "towers: {image: {filtres: [8]}}",
        "train: {epochs: many}",
        "model: {towers: {text: {type: bilstm, unit: 3}}}",
    ],
)
def test_a_mistake_fails(validator, text):
    assert not validator.is_valid(yaml.safe_load(text))


def test_the_reference_has_options_and_no_learned_fields():
    text = options_reference()
    assert "| `lowercase` | bool | `true` | Whether to lower the case first. |" in text
    assert "`data.inputs.NAME.augment`" in text
    assert "tokenizer_json" not in text
