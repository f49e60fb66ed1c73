"""The whole config, validated."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mmtrain.data.cache import Cache
from mmtrain.data.schema import Columns
from mmtrain.data.spec import DataSpec
from mmtrain.errors import suggest
from mmtrain.models.spec import ModelSpec
from mmtrain.spec import Name, Spec, invalid

CODE_KEYS = frozenset({"type", "reader", "function", "loss", "metrics"})


class OptimizerSpec(Spec):
    """How the weights are updated."""

    type: str = "adam"
    """`adam`, `adamw`, `sgd`, or the dotted path of a Keras optimizer class."""
    learning_rate: PositiveFloat = 1e-3
    """The rate of the first epoch."""
    weight_decay: NonNegativeFloat = 0
    """Decoupled decay of every weight but biases and norms."""
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    """SGD's momentum; Adam's first beta."""
    clip_norm: PositiveFloat | None = None
    """The largest norm that a step's gradients may have together."""
    schedule: Literal["plateau", "cosine", "constant"] = "plateau"
    """`plateau` halves the rate when the monitor stalls; `cosine` lowers it to nearly 0 over `train.epochs`."""
    plateau_epochs: PositiveInt = 4
    """How many epochs without a better score halve the rate."""

    @field_validator("type")
    @classmethod
    def _check_type(cls, name: str) -> str:
        if "." not in name and name not in (known := ("adam", "adamw", "sgd")):
            raise ValueError(f"there is no optimizer {name!r}. {suggest(name, known)}")
        return name


class CallbackSpec(Spec):
    """A Keras callback. Its other keys are its arguments."""

    model_config = ConfigDict(extra="allow")

    type: str
    """`tensorboard`, `mlflow`, or the dotted path of a Keras callback class."""

    @field_validator("type")
    @classmethod
    def _check_type(cls, name: str) -> str:
        if "." not in name and name not in (known := ("tensorboard", "mlflow")):
            raise ValueError(f"there is no callback {name!r}; your own needs a dotted path. {suggest(name, known)}")
        return name


class TrainSpec(Spec):
    """The fit loop."""

    epochs: PositiveInt = 50
    """The most passes over the training examples."""
    batch_size: PositiveInt | None = None
    """Examples in a step, over all workers together; by default 32, or 8 with masks."""
    patience: PositiveInt | None = 10
    """Stop after this many epochs without a better score; `null` never stops early."""
    monitor: str | None = None
    """The column of `history.csv` that picks the best epoch; by default `val_loss`."""
    monitor_mode: Literal["min", "max"] | None = None
    """Which way is better; by default `min` for names with `loss`, `error`, `mae` or `mse` in them."""
    checkpoint_seconds: NonNegativeFloat = 180
    """How often a checkpoint is written within an epoch. Each epoch ends with one too."""
    precision: Literal["float32", "bfloat16", "auto", "float64"] = "float32"
    """`bfloat16` is for convolutions in training only, and `auto` is that on CPUs that have it. `float64` is for the
    whole model: slow, but its rounding is too small to tell one number of workers or threads from another."""
    workers: PositiveInt = 1
    """How many local processes train the one model."""
    start_from: Name | None = None
    """A run whose weights, vocabularies and statistics this one starts from."""
    callbacks: list[Annotated[CallbackSpec, BeforeValidator(lambda v: {"type": v} if isinstance(v, str) else v)]] = []
    """More Keras callbacks: names, dotted paths, or `{type: ..., argument: value}`."""
    report: bool = True
    """Whether to write `report.html`."""


def history_name(targets: Collection[str], target: str, metric: str) -> str:
    """A metric's column in `history.csv`, less its `val_`."""
    return metric if len(targets) == 1 else f"{target}_{metric}"


def is_error(metric: str) -> bool:
    """Whether a metric's name says that lower is better."""
    return any(word in metric for word in ("loss", "error", "mae", "mse"))


def is_lower_better(column: str, mode: str | None, targets: Collection[str]) -> bool:
    """For a column of `history.csv`. The name of its target plays no part."""
    metrics = (column.split(f"{name}_", 1)[-1] for name in targets if f"{name}_" in column and len(targets) > 1)
    return mode == "min" if mode else is_error(next(metrics, column).lower())


class Config(Spec):
    """Everything that decides a run."""

    data: DataSpec
    """The rows, their split and their columns."""
    model: ModelSpec = Field(default={}, validate_default=True)
    """The towers, the combiner and the heads."""
    optimizer: OptimizerSpec = OptimizerSpec.model_construct()
    """How the weights are updated."""
    train: TrainSpec = TrainSpec.model_construct()
    """The fit loop."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Seeds the weights, the shuffle, dropout and augmentation. The split has its own."""
    cache_dir: Name
    """Where decoded rows and the demo data are kept."""
    cache_gigabytes: NonNegativeFloat = 20
    """The most that the cache may hold."""

    @field_validator("model", mode="before")
    @classmethod
    def _fill_towers(cls, given: Any, info: ValidationInfo) -> Any:
        if "data" not in info.data:
            return {}  # The data's own errors come first.
        return ModelSpec.with_tower_types(given, info.data["data"]) if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.model.check(self.data)
        if "loss" in self.data.targets:
            raise invalid("data.targets.loss", "metrics.json keeps this name for itself. Rename it, with column: loss.")
        if problem := self.monitor_problem(self.data.examples.model_columns(self.data)):
            raise invalid("train.monitor", problem)
        return self

    def monitor_problem(self, columns: Columns) -> str | None:
        names, held_out = ["loss"], ["loss"]
        for name, target in columns.targets.items():
            names += [history_name(columns.targets, name, metric) for metric in target.metric_names()]
            held_out += [history_name(columns.targets, name, path.rpartition(".")[2]) for path in target.metrics]
        names += [f"val_{name}" for name in dict.fromkeys([*names, *held_out]) if self.validates]
        if self.monitor not in names:
            return f"history.csv will have no column {self.monitor!r}. {suggest(self.monitor, names)}"
        return None

    @property
    def validates(self) -> bool:
        return bool(self.data.split.validation or self.data.split.folds)

    @property
    def monitor(self) -> str:
        return self.train.monitor or ("val_loss" if self.validates else "loss")

    @property
    def lower_is_better(self) -> bool:
        return is_lower_better(self.monitor, self.train.monitor_mode, self.data.targets)

    @property
    def batch_size(self) -> int:
        return self.train.batch_size or (8 if self.data.masks else 32)

    @property
    def small_matrices(self) -> bool:
        return not self.model.type and all(branch.tower.small_matrices for branch in self.model.branches(self.data))

    def cache(self) -> Cache:
        return Cache(Path(self.cache_dir).expanduser(), int(self.cache_gigabytes * 1e9))

    def names_code(self, group: str | None = None) -> bool:
        """Whether the config, or one group of it, names any of the user's code."""
        dumped = self.model_dump(mode="json")
        return any("." in path for path in _code_paths(dumped[group] if group else dumped))


def _code_paths(node: Any, is_code: bool = False) -> Iterator[str]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _code_paths(value, key in CODE_KEYS)
    elif isinstance(node, list):
        for value in node:
            yield from _code_paths(value, is_code)
    elif is_code and isinstance(node, str):
        yield node
