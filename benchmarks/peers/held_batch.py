"""mmtrain's own command line, but training on its first block again and again: the speed with no data path at all."""

from typing import Any

from mmtrain.cli.main import run
from mmtrain.training.blocks import Blocks

real_next, held = Blocks.next, []


def next_held(self: Blocks, iterator: Any) -> Any:
    if not held:
        held.append(real_next(self, iterator))
    return held[0]


Blocks.next = next_held
run()
