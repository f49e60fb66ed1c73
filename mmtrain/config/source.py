"""How Hydra reads users' YAML files: names stay as typed, and an experiment needs no header."""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from mmtrain.errors import UserError

# In YAML 1.1, `no` is false, `2024_01` is 202401, `007` is 7 and `1e-3` is text. Here they are what they look like.
SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]*)",
    "float": r"-?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?|\.nan|-?\.inf",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{form})$")) for tag, form in SCALARS.items()]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode) and key.value != "<<"):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
            key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> tuple[str, dict[str, Any]]:
    """A config file's text and content."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        content = yaml.load(text, _Loader)
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "Indent with spaces, not tabs" if "\\t" in str(error) else "Text with any of :{}[]*\\ needs 'quotes'"
        raise UserError(f"{path}, line {line}: {error.problem}. {'' if 'twice' in str(error) else hint}") from None
    except yaml.YAMLError:
        raise UserError(f"{path} holds control characters. Save it again as plain UTF-8 text.") from None
    if odd := re.search("^ *[\u00a0\u3000]|: +[\u201c\u2018]|:\u00a0", text, re.MULTILINE):
        line = text.count("\n", 0, odd.start()) + 1
        raise UserError(f"{path}, line {line}: a word processor's space or quote, {odd[0][-1]!r}. Type a plain one.")
    if not isinstance(content or {}, dict):
        raise UserError(f"{path} must hold keys and values, as in `seed: 1`, with a space after each colon.")
    return text, content or {}


class UserConfigSource(FileConfigSource):
    """A folder of users' configs on Hydra's search path."""

    @staticmethod
    def scheme() -> str:
        return "mmtrain"

    def load_config(self, config_path: str) -> ConfigResult:
        name = self._normalize_file_name(config_path)
        text, content = read_yaml(Path(self.path, name))
        header = self._get_header_dict(text)
        if name.startswith("experiment/"):
            header["package"] = header["package"] or "_global_"
            defaults = content.get("defaults", [])
            describes_data = isinstance(content.get("data"), dict) and {"inputs", "targets"} <= set(content["data"])
            if describes_data and not any("override /data" in entry for entry in defaults):
                content["defaults"] = [*defaults, {"override /data": None}]  # Or the demo's inputs would join in.
        return ConfigResult(self.provider, self.full_path(), OmegaConf.create(content), header)
