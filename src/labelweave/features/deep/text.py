"""Embeddings of texts."""

import hashlib
import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from labelweave.features.deep.base import Embedder, Encoder
from labelweave.features.texts import check_texts
from labelweave.remote.workers import on_workers
from labelweave.runtime.arrays import Array
from labelweave.runtime.errors import InputError

_MOST_TOKENS, _MOST_LETTERS_IN_A_TOKEN = 512, 40


class TextEmbedder(Embedder):
    """Embed a list of texts. See :class:`Embedder` for the parameters.

    Tokens are averaged, unless the model's sentence-transformers settings ask for its first or
    last token. A text is cut at the length that those settings give, or else at 512 tokens.
    """

    _KIND = "a text model"

    def __init__(
        self,
        model: str = "sentence-transformers/all-MiniLM-L6-v2",
        *,
        layer: int | None = None,
        batch_size: int = 64,
        device: str | None = None,
        cache: bool = True,
    ) -> None:
        self.model = model
        self.layer = layer
        self.batch_size = batch_size
        self.device = device
        self.cache = cache

    def transform(self, X: Any, *, client: Any = None) -> Array:
        """A unit row for each text. With a Dask ``client``, or a scheduler's address, its workers compute them."""
        with on_workers(client):
            return self.embed(check_texts(X))[0]

    def _digests(self, items: Sequence[Any]) -> tuple[dict[int, bytes], dict[int, str]]:
        by_length = sorted(range(len(items)), key=lambda row: -len(items[row]))  # so that batches need little padding
        return {row: hashlib.sha256(items[row].encode(errors="replace")).digest() for row in by_length}, {}

    def _settings(self, name: str) -> dict[str, Any]:
        from transformers.utils import cached_file

        with self._loading():
            file = cached_file(self._source, name, revision=self.revision_, _raise_exceptions_for_missing_entries=False)
            return json.loads(Path(file).read_bytes()) if file else {}

    def _encoder(self) -> Encoder:
        network = self._network("text_model")
        if network.main_input_name != "input_ids":
            raise InputError(f"{self.model} is not a text model.")
        tokenizer = self._load("AutoTokenizer")
        tokenizer.pad_token, tokenizer.padding_side = tokenizer.pad_token or tokenizer.eos_token, "right"
        pooling = self._settings("1_Pooling/config.json") if self.layer is None else {}
        length = self._settings("sentence_bert_config.json").get("max_seq_length") or _MOST_TOKENS
        length = min(length, tokenizer.model_max_length, getattr(network.config, "max_position_embeddings", length))

        def pool(mask: Any, state: Any, _: Any) -> Any:
            if pooling.get("pooling_mode_cls_token"):
                return state[:, 0]
            if pooling.get("pooling_mode_lasttoken"):
                return state[range(len(state)), mask.sum(1) - 1]
            return (state * mask[..., None]).sum(1)

        def encode(texts: Sequence[Any]) -> tuple[dict[int, Array], dict[int, str]]:
            starts = [text[: length * _MOST_LETTERS_IN_A_TOKEN] or " " for text in texts]
            tokens = tokenizer(starts, padding=True, truncation=True, max_length=length, return_tensors="pt")
            mask = tokens["attention_mask"].to(network.device)
            return dict(enumerate(self._run(network, tokens, partial(pool, mask)))), {}

        return encode
