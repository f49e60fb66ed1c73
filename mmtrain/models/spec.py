"""The `model` group of the config, and which inputs go through which tower."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt, SerializeAsAny

from mmtrain.data.cache import Cache
from mmtrain.data.examples.pairs import SIDES
from mmtrain.data.schema import Columns
from mmtrain.data.spec import DataSpec
from mmtrain.errors import some, suggest
from mmtrain.models.towers.base import Tower
from mmtrain.spec import Name, Spec, invalid

USUAL_TOWERS = {"image": "cnn", "text": "bilstm", "number": "dense", "category": "embedding", "array": "sequence"}
Combiner = Literal["concatenate", "compare", "difference", "distance"]


@dataclass(frozen=True)
class Branch:
    """A tower, and the inputs that go through it."""

    tower: Tower
    columns: list[str]
    """As the rows name them."""
    inputs: list[str]
    """As the model names them."""


class ModelSpec(Spec):
    """A tower for each input, a combiner, and a head for each target."""

    towers: dict[Name, SerializeAsAny[Tower]] = {}
    """Towers by input type or input name. One for a name starts from the options of the one for its type."""
    share: bool | None = None
    """Whether inputs of one type share a tower; by default two texts do. The sides of a drawn pair always do."""
    combiner: Combiner | None = None
    """How the vectors u and v of a shared tower meet: `compare` is [u, v, |u - v|, u * v], `difference` is |u - v|.
    By default `distance` for drawn pairs and the contrastive loss, else `compare`."""
    hidden: list[PositiveInt] = [128]
    """The widths of the dense layers between the combiner and the heads. Masks and distances have none."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    """The rate before each dense layer and the heads."""
    takes: list[str] | None = None
    """The input types that this model is for; other data is refused."""
    type: str | None = None
    """The dotted path of your `function(inputs, targets, **options)`, which builds the whole Keras model instead."""
    options: dict[str, Any] = {}
    """Keyword arguments for that function."""

    @staticmethod
    def with_tower_types(given: dict[str, Any], data: DataSpec) -> dict[str, Any]:
        """A raw config in which every tower that the data needs is there, and has a `type`."""
        towers = given.get("towers") or {}
        if not isinstance(towers, dict):
            return given
        towers = {key: {"type": tower} if isinstance(tower, str) else tower or {} for key, tower in towers.items()}
        usual = USUAL_TOWERS | ({"image": "unet"} if data.masks else {})
        for key, tower in towers.items():
            if key not in usual and key not in data.inputs:
                raise invalid(f"towers.{key}", f"no such input or input type. {suggest(key, [*data.inputs, *usual])}")
            if not isinstance(tower, dict):
                raise invalid(f"towers.{key}", f"expected a tower's options, as in {{type: cnn}}; got {tower!r}.")
        kinds = [*(column.kind for column in data.inputs.values()), *(key for key in towers if key in usual)]
        full = {kind: {"type": usual[kind]} | towers.get(kind, {}) for kind in kinds}
        for name in (key for key in towers if key not in usual):
            base = full[data.inputs[name].kind]
            full[name] = base | towers[name] if towers[name].get("type", base["type"]) == base["type"] else towers[name]
        return given | {"towers": full}

    def using(self, cache: Cache) -> "ModelSpec":
        return self.but(towers={key: tower.using(cache) for key, tower in self.towers.items()})

    def branches(self, data: DataSpec) -> list[Branch]:
        def key(name: str) -> str:
            return name if name in self.towers and name not in USUAL_TOWERS else data.inputs[name].kind

        members: dict[str, list[str]] = {}
        for name in data.inputs:
            members.setdefault(key(name), []).append(name)
        branches = []
        for tower_key, names in members.items():
            tower = self.towers[tower_key]
            if data.examples.holds_out_classes:
                branches += [Branch(tower.alone(), [name], [f"{name}_{side}" for side in SIDES]) for name in names]
            elif self._shares(tower_key, names, data):
                branches.append(Branch(tower if len(names) == 2 else tower.alone(), names, names))
            else:
                branches += [Branch(tower.alone(), [name], [name]) for name in names]
        return branches

    def _shares(self, key: str, names: list[str], data: DataSpec) -> bool:
        alike = all(data.inputs[name].reading() == data.inputs[names[0]].reading() for name in names)
        if self.share and not alike:
            raise invalid("model.share", f"the inputs {some(names)} share a tower, so give them the same options.")
        return (key == "text" and len(names) == 2 and alike) if self.share is None else self.share

    def combiner_for(self, data: DataSpec) -> Combiner:
        contrasts = any(target.loss == "contrastive" for target in data.targets.values())
        return self.combiner or ("distance" if contrasts or data.examples.holds_out_classes else "compare")

    def row_columns(self, data: DataSpec) -> Columns:
        """The data's columns, prepared as the towers need them."""
        towers = {name: branch.tower for branch in self.branches(data) for name in branch.columns if not self.type}
        return data.row_columns().map(lambda each: towers[each.name].adapt(each) if each.name in towers else each)

    def check(self, data: DataSpec) -> None:
        """Raise `invalid` if this model does not fit the data."""
        given = data.examples.model_columns(data).inputs
        if self.takes and Counter(self.takes) != Counter(column.kind for column in given.values()):
            has = some(f"{name} ({column.type})" for name, column in given.items())
            raise invalid("model", f"it takes {' + '.join(self.takes)}, but the data has {has}. Try model=auto.")
        if any(tower.type == "unet" for tower in self.towers.values()) and not data.masks:
            raise invalid("model", "a U-Net needs a mask target. Try model=auto.")
        branches = self.branches(data)
        for branch in () if self.type else branches:
            tower, column = branch.tower, data.inputs[branch.columns[0]]
            if column.kind not in tower.reads:
                raise invalid("model.towers", f"a {tower.type} tower cannot read {column.name}, a {column.type}.")
            if "." not in tower.type and tower.type != "unet" and data.masks:
                raise invalid("model", f"a {tower.type} tower cannot give a mask. Use model=unet.")
        paired = all(len(branch.inputs) == 2 for branch in branches)
        if self.combiner_for(data) == "distance" and not paired and not self.type:
            raise invalid("model", "a distance or a contrastive loss needs two inputs on one tower: model.share=true.")
        if self.combiner_for(data) != "distance" and any(t.loss == "contrastive" for t in data.targets.values()):
            raise invalid("model.combiner", "the contrastive loss needs the combiner `distance`.")
