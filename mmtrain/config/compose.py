"""Composing a config with Hydra, from the built-in files, the user's `./conf` and overrides."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mmtrain.config.source import UserConfigSource
from mmtrain.config.spec import Config
from mmtrain.config.validate import validate
from mmtrain.errors import UserError, suggest

PRIMARY = "mmtrain"
GROUPS = ("data", "model", "optimizer", "experiment")
UNUSED_BY_US = {
    "hydra.callbacks": "Name Keras callbacks in train.callbacks.",
    "hydra.job.chdir": "Remove it: paths are relative to the working folder.",
    "hydra.mode": "Remove it, and add -m for a sweep.",
}


@dataclass(frozen=True)
class Job:
    """A config, and where its run is to go."""

    config: Config
    folder: Path
    folder_was_named: bool = True
    """If not, a folder that is taken gets a number."""


def as_typed(override: str, multirun: bool = False) -> str:
    """The override with its value quoted, where Hydra's grammar would refuse or change plain text."""
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        raise UserError(f"{override!r} is no command and no override. Write KEY=VALUE, or see `mmtrain --help`.")
    quoted = f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    is_name = key.lstrip("+") in GROUPS or key.endswith(("dir", "path", "start_from"))
    try:
        parsed = OverridesParser.create().parse_override(override)
    except HydraException as error:
        if not re.fullmatch(r"[+~]*[\w./@$-]+", key, re.ASCII):
            raise UserError(f"Hydra cannot read the key {key!r} on the command line. Set it in a YAML file.") from None
        if value[:1] in "[{'\"" or (multirun and "," in value and not os.path.exists(value)):
            reason = str(error).splitlines()[0]
            raise UserError(
                f"Cannot read {override}: {reason}. Quote each text, as in \"{key}=['a b','c']\"."
            ) from None
        return quoted
    if not parsed.is_sweep_override():
        return quoted if type(parsed.value()) in (int, float) and (is_name or "_" in value) else override
    if os.path.exists(value) or (is_name and not multirun and key not in GROUPS):
        return quoted
    if not multirun:
        raise UserError(f'{override} is a sweep: add -m. If it is one text, write "{quoted}".')
    return override


class Composer:
    """Hydra's config loader, over `config_dirs`, then `./conf`, then the built-in configs."""

    def __init__(self, config_dirs: Sequence[str] = ()) -> None:
        setup_globals()
        search_path = create_config_search_path("pkg://mmtrain_conf")
        SourcesRegistry.instance().register(UserConfigSource)
        for folder in config_dirs:
            if not Path(folder).is_dir():
                raise UserError(f"--config-dir: there is no folder {folder}.")
        for folder in filter(os.path.isdir, ["conf", *reversed(config_dirs)]):
            search_path.prepend("user", f"{UserConfigSource.scheme()}://{Path(folder).absolute()}")
        self.loader = ConfigLoaderImpl(search_path)

    def options(self, group: str) -> list[str]:
        return self.loader.get_group_options(group)

    def for_hydra(self, overrides: Sequence[str], multirun: bool = False) -> list[str]:
        """Overrides as Hydra needs them. Any value may be added, since the specs refuse the unknown ones."""

        def prefixed(override: str) -> str:
            bare = override.lstrip("+")
            key = re.split("[=@]", bare)[0]
            if key in GROUPS:
                return bare
            if key.startswith("hydra.sweeper."):
                return f"++{bare}"
            is_hydras = key.startswith(("hydra.", "hydra/", "~")) or self.loader.repository.group_exists(key)
            return override if is_hydras else f"++{bare}"

        return [prefixed(as_typed(override, multirun)) for override in overrides]

    def compose(self, overrides: Sequence[str], multirun: bool = False) -> DictConfig:
        """The raw config with its `hydra` node. With `multirun`, swept keys keep their defaults."""
        mode = RunMode.MULTIRUN if multirun else RunMode.RUN
        with self.explained():
            found = self.loader.load_configuration(PRIMARY, self.for_hydra(overrides, multirun), mode, from_shell=False)
            for key, advice in UNUSED_BY_US.items():
                if OmegaConf.select(found, key):
                    raise UserError(f"{key}: mmtrain does not use this setting of Hydra's. {advice}")
        return found

    def plain(self, composed: DictConfig) -> dict[str, Any]:
        """A composed config's resolved values, without the `hydra` node."""
        HydraConfig.instance().set_config(composed)
        with self.explained():
            job = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
            return OmegaConf.to_container(job, resolve=True, throw_on_missing=True)  # type: ignore[return-value]

    def job(self, given: Sequence[str] | Mapping[str, Any], source: Any = None) -> Job:
        """The job for a list of overrides, or for a dict in which a group's name alone picks that option.

        `source` stands in where the data has none.
        """
        values = dict(given) if isinstance(given, Mapping) else {}
        chosen = [f"{group}={values.pop(group)}" for group in GROUPS if isinstance(values.get(group), str)]
        composed = self.compose(chosen if isinstance(given, Mapping) else given)
        usual_folder = OmegaConf.to_container(composed.hydra.run) == {"dir": "outputs/${now:%Y-%m-%d_%H-%M-%S}"}
        OmegaConf.set_struct(composed, False)
        with self.explained():
            if "inputs" in values.get("data", ()) and "targets" in values["data"]:
                composed.data = {}
            for key, value in values.items():
                OmegaConf.update(composed, key, value, merge=True, force_add=True)
            if source and "source" not in composed.setdefault("data", {}):
                composed.data.source = source
            config = validate(self.plain(composed))
            named = not usual_folder or any(key.startswith("hydra") for key in values)
            return Job(config, Path(str(composed.hydra.run.dir)).expanduser(), named)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn Hydra's and OmegaConf's errors into ours."""
        try:
            yield
        except MissingConfigException as error:
            group, _, name = (error.missing_cfg_file or "").rpartition("/")
            near = Path("conf", group, f"{name}.yml")
            advice = f"Rename {near} to end in .yaml." if near.exists() else suggest(name, self.options(group))
            raise UserError(f"{group}={name}: there is no conf/{group}/{name}.yaml. {advice}") from None
        except (HydraException, OmegaConfBaseException) as error:
            if isinstance(error.__cause__, UserError):
                raise error.__cause__ from None
            key = f"{error.full_key}: " if isinstance(error, OmegaConfBaseException) and error.full_key else ""
            lines = [str(each).strip().splitlines()[0] for each in (error, error.__cause__) if each]
            raise UserError(key + ": ".join(lines)) from None


def override_values(raw: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """A saved config with overrides applied. Its text is never interpolated."""
    for override in OverridesParser.create().parse_overrides([as_typed(each) for each in overrides]):
        *parents, last = override.key_or_group.split(".")
        node = raw
        for parent in parents:
            node[parent] = node[parent] if isinstance(node.get(parent), dict) else {}
            node = node[parent]
        node[last] = override.value()
    return raw
