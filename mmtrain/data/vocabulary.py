"""Learning a tokenizer from training texts. The result is a plain `tokenizer.json` that needs no mmtrain."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

PAD, UNKNOWN = "[PAD]", "[UNK]"
CONTINUED = "##"
SUBWORDS = 8000
# Scripts that put no space between words are read a character at a time.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
TOKEN = {"words": rf"[\w&&[^{UNSPACED}]]+|\S", "characters": r"[\s\S]"}


def _tokenizer(model: models.Model, tokens: str, lowercase: bool) -> Tokenizer:
    tokenizer = Tokenizer(model)
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), *[normalizers.Lowercase()] * lowercase])
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(TOKEN.get(tokens, TOKEN["words"])), "removed", invert=True)
    return tokenizer


def _numbered(tokens: Iterable[str]) -> dict[str, int]:
    return {token: index for index, token in enumerate(dict.fromkeys([PAD, UNKNOWN, *tokens]))}


def _rows_with_token(texts: Sequence[str], tokens: str, lowercase: bool) -> Counter[str]:
    """In how many of the texts each token occurs."""
    splitter = _tokenizer(models.WordLevel({}, UNKNOWN), tokens, lowercase)
    # No word spans a space, so the tokenizer need see each run of other characters only once.
    runs = [set(re.findall(r"[^ ]+| ", text) if tokens == "characters" else text.split(" ")) for text in texts]
    split = {
        run: [token for token, _ in splitter.pre_tokenizer.pre_tokenize_str(splitter.normalizer.normalize_str(run))]
        for run in set().union(*runs)
    }
    return Counter(chain.from_iterable({token for run in text for token in split[run]} for text in runs))


def learn_tokenizer(
    texts: Sequence[str], tokens: str, lowercase: bool, min_count: int, spell: bool
) -> tuple[Tokenizer, int]:
    """A tokenizer, and the number of its ids that start a token of their own.

    With `spell`, a word outside the vocabulary is spelled out with the ids past that number, so that a model can
    still tell whether two such words are the same.
    """
    if tokens == "subwords":
        return _learn_subwords(texts, lowercase, min_count)
    counts = _rows_with_token(texts, tokens, lowercase)
    words = sorted((word for word, count in counts.items() if count >= min_count), key=lambda w: (-counts[w], w))
    if not spell or tokens == "characters":
        vocabulary = _numbered(words)
        return _tokenizer(models.WordLevel(vocabulary, UNKNOWN), tokens, lowercase), len(vocabulary)
    letters = sorted(set("abcdefghijklmnopqrstuvwxyz0123456789").union(*counts))
    vocabulary = _numbered([*words, *letters, *(CONTINUED + letter for letter in letters)])
    model = models.WordPiece(vocabulary, unk_token=UNKNOWN, max_input_chars_per_word=100)
    return _tokenizer(model, tokens, lowercase), len(vocabulary) - len(letters)


def _learn_subwords(texts: Sequence[str], lowercase: bool, min_count: int) -> tuple[Tokenizer, int]:
    learner = _tokenizer(models.BPE(unk_token=UNKNOWN), "words", lowercase)
    trainer = trainers.BpeTrainer(
        vocab_size=SUBWORDS, min_frequency=min_count, special_tokens=[PAD, UNKNOWN], show_progress=False
    )
    learner.train_from_iterator(texts, trainer)
    # A fresh tokenizer has no special tokens, so the text "[PAD]" stays text.
    return _tokenizer(learner.model, "words", lowercase), learner.get_vocab_size()
