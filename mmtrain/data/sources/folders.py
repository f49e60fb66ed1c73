"""The `folders` source."""

import os
import sys

from mmtrain.data.listing import existing_folder, walk
from mmtrain.data.rows import Rows
from mmtrain.data.sources.base import Source
from mmtrain.errors import UserError
from mmtrain.spec import Name


class Folders(Source):
    """A folder per class, giving the columns `image` and `label`. Images may lie at any depth under their class."""

    path: Name
    """The folder that holds the class folders."""
    depth: int = 1
    """How many levels of folders name a class: 2 reads `Greek/alpha/1.png` as the class `Greek/alpha`."""

    def read(self, path: str | None = None) -> Rows:
        from mmtrain.data.pixels import IMAGE_SUFFIXES

        name = path or self.path
        folder = existing_folder(name)
        images = [file for file in walk(folder) if os.path.splitext(file)[1].lower() in IMAGE_SUFFIXES]
        if not images:
            raise UserError(f"{name} holds no images. It should hold a folder of images for each class.")
        labels = [sys.intern("/".join(file.split("/")[:-1][: self.depth])) for file in images]
        return Rows({"image": images, "label": labels} if any(labels) else {"image": images}, name, folder, images)
