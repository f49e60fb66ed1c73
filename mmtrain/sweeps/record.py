"""What `sweep.json` holds: all that is needed to run a sweep's jobs, or the rest of them."""

from typing import Any, Literal, Self

from pydantic import NonNegativeInt, PositiveInt

from mmtrain.config.spec import Config
from mmtrain.spec import Name, Spec

FORMAT = 1


class SearchSpec(Spec):
    """The options of `hydra/sweeper=optuna`, under `hydra.sweeper`."""

    n_trials: PositiveInt = 20
    """How many settings to try, the failed ones included."""
    sampler: Literal["tpe", "random"] = "tpe"
    """`tpe` draws near the best settings so far; `random` never looks at a score."""
    n_startup_trials: NonNegativeInt = 10
    """How many trials `tpe` draws at random first."""
    seed: NonNegativeInt = 0
    """Seeds the draws."""
    params: dict[str, Name] = {}
    """Keys with their ranges or choices, written as on the command line, which takes precedence."""


class JobRecord(Spec):
    """One job of a sweep."""

    folder: str
    """Its run's folder, within the sweep's."""
    setting: dict[str, Any]
    """Its value of each key that varies."""
    config: dict[str, Any]
    """Its whole config, resolved."""
    names_code: bool = False
    """Whether that config names any of the user's code."""
    environment: dict[str, str] = {}
    """Variables from `hydra.job.env_set`."""
    draw: dict[str, Any] = {}
    """The values that a search drew for its trial."""
    error: str | None = None
    """Why its config is invalid, which only a drawn one can be."""

    def having(self, config: Config) -> Self:
        return self.but(config=config.model_dump(mode="json"), names_code=config.names_code())

    @property
    def label(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.setting.items())


class SweepRecord(Spec):
    """A whole sweep."""

    format_version: int = FORMAT
    working_folder: str
    """Where it was started, which its configs' paths are relative to."""
    overrides: list[str]
    """The command line that started it."""
    changes: list[str] = []
    """The overrides that `resume` has given to every job since."""
    launcher: dict[str, Any]
    """Hydra's `hydra.launcher`."""
    search: SearchSpec | None = None
    """The search that draws its jobs; a grid has none."""
    jobs: list[JobRecord] = []
    """Every job of a grid; those drawn so far of a search."""
