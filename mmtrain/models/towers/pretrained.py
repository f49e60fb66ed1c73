"""The `pretrained` tower."""

from typing import Any, ClassVar, Literal

from pydantic import PositiveFloat

from mmtrain.data.cache import Cache
from mmtrain.data.columns.base import Input
from mmtrain.data.columns.image import Fit, Image
from mmtrain.data.columns.text import Text
from mmtrain.errors import UserError
from mmtrain.models.presets import Preset, load_preset
from mmtrain.models.towers.base import Tower
from mmtrain.spec import Name, learned

USUAL_PRESETS = {"image": "hf://timm/resnet18.a1_in1k", "text": "hf://sentence-transformers/all-MiniLM-L6-v2"}


class Pretrained(Tower):
    """A backbone from keras-hub, with its own tokenizer or pixel statistics."""

    reads: ClassVar[tuple[str, ...]] = tuple(USUAL_PRESETS)

    preset: Name | None = None
    """A keras-hub name, an `hf://` name or a folder. By default `hf://timm/resnet18.a1_in1k` for images, and
    `hf://sentence-transformers/all-MiniLM-L6-v2` for texts."""
    trainable: bool = False
    """Whether to fine-tune the backbone. A frozen one's features are computed once, and kept in the cache."""
    learning_rate_factor: PositiveFloat = 0.05
    """The share of the learning rate at which the backbone is fine-tuned."""
    pooling: Literal["mean", "first"] = "mean"
    """How a transformer's tokens become a vector: their mean, or the class token. A map of features is averaged."""
    fit: Fit = "crop"
    """How an image without a `size` gets the preset's, unless its own `fit` is `crop` or `pad`."""

    cache: Any = learned(None)

    def using(self, cache: Cache) -> Tower:
        return self.but(cache=cache)

    def _preset(self, column: Input) -> Preset:
        return load_preset(self.preset or USUAL_PRESETS[column.kind], column.kind, self.cache)

    def adapt(self, column: Input) -> Input:
        if not isinstance(column, Image | Text):
            raise UserError(f"model.towers: a pretrained tower needs {column.name} to extend the type {column.kind}.")
        preset = self._preset(column)
        column = column.but(preset_id=preset.weights_id)
        if isinstance(column, Text):
            max_length = min(column.max_length, preset.max_length or column.max_length)
            return column.but(tokenizer_json=preset.tokenizer, max_length=max_length)
        if not (column.size or column.any_size):
            column = column.but(size=tuple(preset.size), fit=self.fit if column.fit == "stretch" else column.fit)
        return column.but(mean=preset.mean, gain=preset.gain)

    def build(self, column: Any, name: str) -> Any:
        from mmtrain.models.backbones import Archive, FrozenEncoder, TunedEncoder

        preset = self._preset(column)
        if preset.weights_id != column.preset_id:
            raise UserError(f"The preset of {column.name} has changed since the run began. Restore it, or start anew.")
        options = {"weights_id": preset.weights_id, "width": preset.width, "name": name}
        if self.trainable:
            return TunedEncoder(
                Archive(preset.archive).model, self.learning_rate_factor, pooling=self.pooling, **options
            )
        layer = FrozenEncoder(preset.weights_id, preset.width, self.pooling, preset.parameters, name=name)
        layer.archive = Archive(preset.archive)
        return layer
