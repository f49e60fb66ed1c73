"""Demo data, written into the cache on first use as ordinary files. Its scores prove the plumbing, nothing more."""

import shutil
import tempfile
from pathlib import Path


def ensure(path: str | None, cache_dir: str) -> None:
    """Write the demo set that `path` lies in, if it does lie in one and the set is not there yet."""
    root, wanted = Path(cache_dir, "demo").expanduser(), Path(path or "").expanduser()
    if root not in wanted.parents or wanted.exists():
        return
    from mmtrain.demo import sets

    name = wanted.relative_to(root).parts[0]
    if name not in sets.WRITERS:
        return
    root.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".partial-", dir=root))
    try:
        sets.WRITERS[name](draft)
        draft.rename(root / name)
    except OSError:
        if not wanted.exists():  # Otherwise another job was quicker.
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
