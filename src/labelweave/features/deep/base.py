"""What image and text embedders share: finding the model, batches, the choice of layer, and the cache."""

import errno
import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from labelweave.features.deep.cache import VectorCache, cache_folder
from labelweave.inputs.settings import check_count
from labelweave.remote.resident import Remark, alone, repeat_warnings, resident
from labelweave.remote.workers import Workers, current_workers, unseen
from labelweave.runtime.arrays import Array
from labelweave.runtime.devices import check_device, chosen_device
from labelweave.runtime.errors import InputError, install_advice
from labelweave.runtime.progress import stage

Encoder = Callable[[Sequence[Any]], tuple[dict[int, Array], dict[int, str]]]  # vectors and faults, by position
_BATCHES_IN_A_TASK = 32


class Embedder(TransformerMixin, BaseEstimator):
    """Unit float32 rows from a pretrained model. A model's own code is never run.

    Parameters
    ----------
    model : str
        A name on the Hugging Face hub, or a folder.
    layer : int or None
        The hidden state to pool: 0 is the input's embedding, -1 the last. None is the model's own output.
    batch_size : int
    device : str or None
        A torch device. By default that of ``on_device``, or else a GPU if there is one.
    cache : bool
        Keep each vector on disk under a digest of its item, so that no item is embedded twice.

    Attributes
    ----------
    revision_ : str
        The model's commit, or a digest of its folder. New items are embedded by that same model.
    """

    model: str
    layer: int | None
    batch_size: int
    device: str | None
    cache: bool
    _KIND: str

    def _digests(self, items: Sequence[Any]) -> tuple[dict[int, bytes], dict[int, str]]:
        """Each item's digest by position, in the order to embed them, and why the others have none."""
        raise NotImplementedError

    def _encoder(self) -> Encoder:
        raise NotImplementedError

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Find the model, and note its revision."""
        _check_installed("")
        check_count("batch_size", self.batch_size)
        if (folder := Path(self.model).expanduser()).is_dir():
            self._source, self.revision_ = str(folder.resolve()), _digest_of_folder(folder)
            return self
        from huggingface_hub import hf_hub_download

        with self._loading():
            self._source, self.revision_ = self.model, Path(hf_hub_download(self.model, "config.json")).parent.name
        return self

    def transform(self, X: Any, *, client: Any = None) -> Array:
        raise NotImplementedError

    def fit_transform(self, X: Any, y: Any = None, *, client: Any = None) -> Array:
        """``fit``, then ``transform``."""
        return self.fit(X, y).transform(X, client=client)

    def embed(self, items: Sequence[Any]) -> tuple[Array, dict[int, str]]:
        """A row for each item, and why each item that has a row of zeros could not be read."""
        if not hasattr(self, "revision_"):
            self.fit()
        else:
            self._check_unchanged()
        workers = current_workers()
        return self._embed_on(workers, items) if workers else self._embed_here(items, self._encoder)

    def _check_unchanged(self) -> None:
        if Path(self._source).is_absolute() and _digest_of_folder(Path(self._source)) != self.revision_:
            raise InputError(f"The model in {self._source} has moved or changed since it was used. Put it back.")

    def _embed_on(self, workers: Workers, items: Sequence[Any]) -> tuple[Array, dict[int, str]]:
        size = int(np.clip(-(-len(items) // (2 * len(workers.threads))), 1, _BATCHES_IN_A_TASK * self.batch_size))
        starts = range(0, len(items), size)
        parts = {}
        for start in starts:
            parts[workers.submit(partial(embed_resident, self, self._portable(items[start : start + size])))] = start
        matrix, faults, remarks = np.zeros((len(items), 0), np.float32), {}, []
        for future in workers.finish(list(parts), "Embedding", len(parts)):
            start, (vectors, failed, said) = parts.pop(future), future.result()
            future.release()
            if vectors.shape[1] > matrix.shape[1]:  # a part of which no item can be read has no width
                matrix = np.zeros((len(items), vectors.shape[1]), np.float32)
            matrix[start : start + size, : vectors.shape[1]] = vectors
            for place, reason in failed.items():
                self.refuse_unseen(items[start + place], reason)
                faults[start + place] = reason
            remarks += said
        repeat_warnings(remarks)
        return matrix, faults

    def _portable(self, items: Sequence[Any]) -> Sequence[Any]:
        """The items in a form that means the same on a worker."""
        return items

    @staticmethod
    def refuse_unseen(item: Any, reason: str) -> None:
        """A file that only a worker misses is not damaged, and must not be skipped."""
        if reason == os.strerror(errno.ENOENT) and Path(item).exists():
            raise unseen(Path(item).absolute())

    def _embed_here(self, items: Sequence[Any], encoder: Callable[[], Encoder]) -> tuple[Array, dict[int, str]]:
        digests, faults = self._digests(items)
        name = hashlib.sha256(repr((type(self).__name__, self.revision_, self.layer)).encode()).hexdigest()[:32]
        with closing(VectorCache(cache_folder() / f"{name}.sqlite" if self.cache else None)) as cache:
            position_of = {digest: position for position, digest in digests.items()}
            vectors = cache.find(position_of)
            reasons: dict[bytes, str] = {}
            if new := [digest for digest in position_of if digest not in vectors]:
                encode, starts = encoder(), range(0, len(new), self.batch_size)
                with stage("Embedding", len(starts)) as advance:
                    for batch in (new[start : start + self.batch_size] for start in starts):
                        made, failed = encode([items[position_of[digest]] for digest in batch])
                        cache.add(fresh := {batch[place]: vector for place, vector in made.items()})
                        vectors |= fresh
                        reasons |= {batch[place]: reason for place, reason in failed.items()}
                        advance()
        matrix = np.zeros((len(items), len(next(iter(vectors.values()), ()))), np.float32)
        for position, digest in digests.items():
            if digest in vectors:
                matrix[position] = vectors[digest]
            else:
                faults[position] = reasons[digest]
        return matrix, faults

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # the hub and the model classes raise many types
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"The model {self.model!r} cannot be loaded as {self._KIND}: {cause}") from error

    def _load(self, loader: str) -> Any:
        import transformers

        level, bars = transformers.logging.get_verbosity(), transformers.logging.is_progress_bar_enabled()
        transformers.logging.set_verbosity_error()  # unused heads are expected, and we show our own progress
        transformers.logging.disable_progress_bar()
        try:
            with self._loading(), stage("Loading the model"):
                revision = None if Path(self._source).is_absolute() else self.revision_
                return getattr(transformers, loader).from_pretrained(
                    self._source, revision=revision, trust_remote_code=False
                )
        finally:
            transformers.logging.set_verbosity(level)
            if bars:
                transformers.logging.enable_progress_bar()

    def _network(self, tower: str) -> Any:
        """The model, or the part of it named ``tower`` if it handles both images and text."""
        import torch

        device = self.device or chosen_device() or ("cuda" if torch.cuda.is_available() else "cpu")
        device, network = check_device(device), self._load("AutoModel")
        network = network.get_encoder() if network.config.is_encoder_decoder else getattr(network, tower, network)
        return network.float().to(device).eval()

    def _run(self, network: Any, inputs: Any, pool: Callable[[Any, Any], Any]) -> Array:
        """Unit rows of ``pool(chosen hidden state, all outputs)``."""
        import torch

        with torch.inference_mode():
            outputs = network(**inputs.to(network.device), output_hidden_states=self.layer is not None)
            if self.layer is not None and not -(depth := len(outputs.hidden_states)) <= self.layer < depth:
                raise InputError(f"{self.model} has the layers 0 to {depth - 1}, so layer cannot be {self.layer}.")
            state = outputs.last_hidden_state if self.layer is None else outputs.hidden_states[self.layer]
            return torch.nn.functional.normalize(pool(state, outputs).flatten(1)).cpu().numpy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags


def embed_resident(embedder: Embedder, items: Sequence[Any]) -> tuple[Array, dict[int, str], list[Remark]]:
    """A task: ``embed`` by a fitted embedder, and its warnings. The model stays loaded for the next task."""

    def load() -> Encoder:
        _check_installed(" on every worker")
        if (folder := Path(embedder._source)).is_absolute() and not folder.is_dir():
            raise unseen(folder)
        embedder._check_unchanged()
        return embedder._encoder()

    key = type(embedder), embedder._source, embedder.revision_, embedder.layer, embedder.device or chosen_device()
    with alone() as remarks:
        matrix, faults = embedder._embed_here(items, lambda: resident("model", key, load))
    return matrix, faults, remarks


def _check_installed(where: str) -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError(f"Deep features need torch and transformers{where}: {install_advice('deep')}")


def _digest_of_folder(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.suffix in (".json", ".txt", ".model", ".safetensors", ".bin") and path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
