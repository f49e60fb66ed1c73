"""A preset's tokenizer as a plain `tokenizer.json`.

Every id is one above the preset's own. mmtrain pads with 0, which is a real token in many vocabularies.
"""

import json
from contextlib import suppress
from typing import Any

import keras_hub
from keras_hub.src.utils.preset_utils import load_json
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from mmtrain.errors import UserError

PAD = "[no token]"
"""With its space, no text is ever split into this."""


def preset_tokenizer(name: str) -> dict[str, Any]:
    with suppress(FileNotFoundError):
        if "model" in (saved := load_json(name, "tokenizer.json")):  # keras-hub's own file has the same name.
            return _shifted(Tokenizer.from_str(json.dumps(saved)))
    return _shifted(_rebuilt(keras_hub.tokenizers.Tokenizer.from_preset(name), name))


def _rebuilt(source: Any, name: str) -> Tokenizer:
    """The equal of one of keras-hub's tokenizers."""
    if isinstance(source, keras_hub.tokenizers.WordPieceTokenizer):
        vocabulary = {token: index for index, token in enumerate(source.get_vocabulary())}
        tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token=source.oov_token))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=source.lowercase)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    elif isinstance(source, keras_hub.tokenizers.BytePairTokenizer):
        merges: Any = [tuple(line.split(" ")) for line in source.merges if not line.startswith("#version")]
        tokenizer = Tokenizer(models.BPE(dict(source.vocabulary), merges))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=source.add_prefix_space)
    else:
        raise UserError(f"the preset {name} has no tokenizer.json that can be read. Use the model's hf:// name.")
    tokenizer.post_processor = _framing(tokenizer, [source.start_token], [source.end_token])
    return tokenizer


def _framing(tokenizer: Tokenizer, before: list[str], after: list[str]) -> processors.TemplateProcessing:
    special = [(token, tokenizer.token_to_id(token)) for token in dict.fromkeys([*before, *after])]
    return processors.TemplateProcessing(single=[*before, "$A", *after], special_tokens=special)


def _shifted(tokenizer: Tokenizer) -> dict[str, Any]:
    tokenizer.no_padding()
    tokenizer.no_truncation()
    probe, saved = tokenizer.encode("a"), json.loads(tokenizer.to_str())
    model = saved["model"]
    if isinstance(model["vocab"], dict):
        model["vocab"] = {PAD: 0} | {token: index + 1 for token, index in model["vocab"].items()}
    else:
        model["vocab"].insert(0, [PAD, 0.0])
    if model.get("unk_id") is not None:
        model["unk_id"] += 1
    # Without its special tokens, the text "[SEP]" stays text.
    saved["added_tokens"] = [each | {"id": each["id"] + 1} for each in saved["added_tokens"] if not each["special"]]
    shifted = Tokenizer.from_str(json.dumps(saved))
    shifted.post_processor = _framing(shifted, *_frame(probe.tokens, probe.special_tokens_mask))
    return json.loads(shifted.to_str())


def _frame(tokens: list[str], is_special: list[int]) -> tuple[list[str], list[str]]:
    """The special tokens before and after a text."""
    start = is_special.index(0)
    return tokens[:start], tokens[start + is_special.count(0) :]
