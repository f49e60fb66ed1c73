"""The runner: it composes the dataset builder, the model factory and the fit loop into a run folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from mmtrain import terminal
from mmtrain.config.compose import Job, override_values
from mmtrain.config.spec import Config
from mmtrain.config.validate import validate
from mmtrain.data import fingerprint
from mmtrain.data.builder import Data
from mmtrain.data.rows import Rows
from mmtrain.errors import Diverged, UserError, some
from mmtrain.files import write_json
from mmtrain.runs import prepare
from mmtrain.runs.folder import RunFolder
from mmtrain.runs.run import Run
from mmtrain.training import cluster, workers
from mmtrain.training.checkpoints import Checkpoints, State

if TYPE_CHECKING:
    import keras

    from mmtrain.training.frozen import Head

MAY_CHANGE = (
    "train.epochs", "train.patience", "train.checkpoint_seconds", "train.workers", "train.callbacks", "train.report",
    "data.on_bad_row", "data.source.path", "data.split.validation", "data.split.test", "cache_dir", "cache_gigabytes",
)  # fmt: skip
"""The keys that `resume` accepts. The others would make the run differ from its own past."""


def train(job: Job, rows: Rows | None = None) -> Run | None:
    """Train a new run. Workers other than the chief write nothing, and return None."""
    config, folder = job.config, RunFolder(job.folder)
    if not cluster.is_chief():
        return _train(folder, config, prepare.new_data(config, rows), State())
    if job.folder_was_named:
        folder.refuse_if_taken()
    data = prepare.new_data(config, rows, for_training=not workers.are_to_start(config, rows))
    data.loader.parts.tell_skipped()
    folder = folder if job.folder_was_named else RunFolder.fresh(job.folder)
    with folder.locked():
        folder.refuse_if_taken()
        folder.begin(config, data)
        if not workers.are_to_start(config, rows):
            with _keeping_status(folder, is_new=True):
                return _train(folder, config, data, State())
    return _through_workers(folder, config)


def resume(path: str, overrides: Sequence[str] = (), rows: Rows | None = None) -> Run | None:
    """Continue a run from its newest checkpoint. A finished one goes on only if it is given more epochs or patience."""
    folder = RunFolder(path)
    prepare.find_code(folder)
    before = folder.config()
    config = _changed(folder, before, overrides)
    with folder.locked() if cluster.is_chief() else nullcontext():
        state = Checkpoints(folder).newest()
        has_more = config.train.epochs > before.train.epochs or config.train.patience != before.train.patience
        if is_renewed := state.stopped and has_more:
            state.waited, state.stopped = 0, False
        is_over = state.stopped or state.epoch >= config.train.epochs
        if folder.record()["status"] == "finished" and (is_over or config == before) and folder.model.exists():
            terminal.say(
                f"{folder.shown} is finished. To train it further, add train.epochs={config.train.epochs + 10}."
            )
            return Run(path)
        data = prepare.saved_data(folder, config, rows)
        if not cluster.is_chief():
            return _train(folder, config, data, state)
        if is_renewed:  # Workers read it from there, as does the next `resume` if this one is killed.
            (checkpoints := Checkpoints(folder)).save(state)
            checkpoints.wait()
        folder.update(status="running")
        folder.write_config(config)
        if not workers.are_to_start(config, rows):
            with _keeping_status(folder):
                return _train(folder, config, data, state)
    return _through_workers(folder, config)


def _changed(folder: RunFolder, before: Config, overrides: Sequence[str]) -> Config:
    config = validate(override_values(folder.raw_config(), overrides))
    for key in (override.partition("=")[0].lstrip("+~") for override in overrides):
        old: Any = before
        new: Any = config
        for part in key.split("."):
            old, new = (each.get(part) if isinstance(each, dict) else getattr(each, part, None) for each in (old, new))
        is_share = key.startswith("data.split") and not (isinstance(old, str) and isinstance(new, str))
        if old != new and (key not in MAY_CHANGE or is_share):
            raise UserError(
                f"{key} cannot change within a run; only these can: {some(MAY_CHANGE, 20)}. To go on with other "
                f"settings, start a new run with train.start_from={folder.shown}."
            )
    return config


def _through_workers(folder: RunFolder, config: Config) -> Run:
    workers.run(folder.shown, config.train.workers)
    return Run(folder.shown)


@contextmanager
def _keeping_status(folder: RunFolder, is_new: bool = False) -> Iterator[None]:
    """Record why a run did not finish, and tell the user how to go on."""
    try:
        yield
    except BaseException as error:
        if is_new and isinstance(error, UserError) and not Checkpoints(folder).paths():
            folder.discard()  # Nothing was trained, so the mended command may use the same folder.
            raise
        with suppress(OSError):
            folder.update(status="interrupted" if isinstance(error, KeyboardInterrupt) else "failed")
        if not isinstance(error, Diverged):
            error.add_note(f"Finished work is kept. To go on: {folder.command('resume')}")
        raise


def _build(config: Config, data: Data, is_new: bool) -> "tuple[keras.Model, Head]":
    from mmtrain.backend import keras, set_threads
    from mmtrain.models.factory import build_model, building_in, initialize_towers
    from mmtrain.runs import weights
    from mmtrain.training.frozen import Head

    columns = data.preprocessing.model
    set_threads(config.small_matrices)
    with cluster.join().strategy.scope(), building_in(config.train.precision):
        keras.utils.set_random_seed(config.seed)
        model = build_model(config.model, config.data, columns)
    if is_new:
        initialize_towers(model, config.model, config.data, columns)
    if config.train.start_from and is_new:
        weights.start_from(model, columns, config.train.start_from)
    head = Head(model, config, data)
    if config.names_code("model"):
        weights.check_savable(model)
        batches = head.data.batches("train", config.batch_size)
        head.predictor.check_probabilities(batches.load(batches.plan()[0]).inputs)
    return model, head


def _train(folder: RunFolder, config: Config, data: Data, state: State) -> Run | None:
    from mmtrain.models.backbones import count_parameters
    from mmtrain.training.fit import Fitter
    from mmtrain.training.tracking import build_callbacks

    model, head = _build(config, data, is_new=not state.variables)
    counts = ", ".join(f"{count:,} {split}" for split, count in data.counts().items() if count)
    start = f" from epoch {state.epoch + 1}, step {state.step + 1}" if state.variables else ""
    terminal.say(f"Training {folder.shown}{start}: {count_parameters(model):,} parameters; rows: {counts}.")
    checkpoints, is_chief = Checkpoints(folder), cluster.is_chief()

    def save(state: State) -> None:
        if is_chief:
            if data.streams:
                folder.write_fingerprint(folder.fingerprint() | fingerprint.contents(data))
            checkpoints.save(state)

    try:
        with workers.explaining_lost_peers():
            Fitter(head.model, config, head.data, cluster.join(), state, save).fit(
                head.predictor, build_callbacks(config, folder.path)
            )
    finally:
        checkpoints.wait()
    return _finish(folder, config, data, state, model, head) if is_chief else None


def _finish(folder: RunFolder, config: Config, data: Data, state: State, model: Any, head: "Head") -> Run:
    from mmtrain.models.backbones import count_parameters
    from mmtrain.models.scoring import score
    from mmtrain.reports.run import write_report
    from mmtrain.runs import weights
    from mmtrain.training.frozen import WholePredictor
    from mmtrain.training.tracking import log_scores

    weights.save_model(model, folder)
    folder.write_history(state.history)
    whole = data.preprocessing.scores_whole_rows
    scores = {
        split: score(head.predictor, head.data.batches(split, config.batch_size, whole=whole).for_scoring())
        for split in ("validation", "test")
        if len(data.rows(split))
    }
    metrics = {"rows": data.counts(), "parameters": count_parameters(model)}
    metrics |= {split: found.metrics for split, found in scores.items()}
    write_json(folder.path / "metrics.json", metrics)
    if data.streams:
        data.loader.parts.tell_skipped("were skipped")
    run, best_epoch = Run(folder.shown), state.best_epoch if state.best else state.epoch
    run.model, run.predictor = model, WholePredictor(head) if head.features else head.predictor
    if config.train.report:
        write_report(run, data, scores, best_epoch)
    if head.features:  # New rows go by no cache.
        del run.predictor
    folder.update(status="finished", epochs=state.epoch, best_epoch=best_epoch)
    log_scores(config, folder.path)
    return run
