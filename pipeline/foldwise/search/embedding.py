"""Finds the model that preprocess.embed names, and embeds each distinct string once."""

import hashlib
import io
import os
import uuid
import zipfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from foldwise.config.request import EmbeddingModel
from foldwise.errors import InputError
from foldwise.estimators.embedder import INSTALL, LIBRARIES, Embedder
from foldwise.store import caching, files
from foldwise.store.keys import digest, file_digest
from foldwise.store.layout import Out

_GRAPHS, _TOKENIZER, _POOLING = ("onnx/model.onnx", "model.onnx"), "tokenizer.json", "1_Pooling/config.json"
_STRINGS_PER_FILE = 2_000


def located(name: str) -> EmbeddingModel:
    """`name` is a folder, or a model on the Hugging Face Hub, which is downloaded once."""
    if not all(map(find_spec, (*LIBRARIES, "huggingface_hub"))):
        raise InputError(INSTALL)
    graph = next(filter(None, (_file(name, path) for path in _GRAPHS)), None)
    if not graph or not (tokenizer := _file(name, _TOKENIZER)):
        raise InputError(
            f"preprocess.embed: {name} lacks {_TOKENIZER if graph else ' or '.join(_GRAPHS)}. "
            "Name a model in ONNX form, such as Xenova/all-MiniLM-L6-v2."
        )
    pooling = _file(name, _POOLING)
    first_token = bool(pooling and files.read_json(pooling).get("pooling_mode_cls_token"))
    key = digest(file_digest(graph), file_digest(tokenizer), first_token, length=16)
    found = EmbeddingModel(key=key, graph=str(graph), tokenizer=str(tokenizer), first_token=first_token)
    try:
        read(found).vectors(["a test"])
    except Exception as error:
        raise InputError(f"preprocess.embed: {name} cannot embed a sentence ({error!r}).") from None
    return found


def read(model: EmbeddingModel) -> Embedder:
    return Embedder(
        Path(model.graph).read_bytes(), Path(model.tokenizer).read_text("utf-8"), model.first_token
    )


def vectors(model: EmbeddingModel, strings: list[str], out: Out, threads: int) -> np.ndarray:
    """A row for each string. The cache holds hashes and vectors, and no text."""
    hashes = [hashlib.blake2b(string.encode(), digest_size=12).hexdigest().encode() for string in strings]
    known: dict[bytes, np.ndarray] = {}
    wanted = np.array(hashes)
    for path in caching.files_in(out, f"embeddings/{model.key}", ".npz"):
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as stored:
            if (useful := np.isin(stored["hashes"], wanted)).any():
                known.update(zip(stored["hashes"][useful].tolist(), stored["vectors"][useful], strict=True))
    missing = [(own, string) for own, string in zip(hashes, strings, strict=True) if own not in known]
    embedder = read(model)
    for start in range(0, len(missing), _STRINGS_PER_FILE):
        own, part = zip(*missing[start : start + _STRINGS_PER_FILE], strict=True)
        made = embedder.vectors(part, threads)
        np.savez(content := io.BytesIO(), hashes=np.array(own), vectors=made)
        caching.write(out, f"embeddings/{model.key}/{uuid.uuid4().hex[:12]}.npz", content.getvalue())
        known.update(zip(own, made, strict=True))
    return np.array([known[own] for own in hashes])


def _file(model: str, path: str) -> Path | None:
    if Path(model).is_absolute():
        if not Path(model).is_dir():
            raise InputError(f"preprocess.embed: there is no folder {model}.")
        return found if (found := Path(model, path)).is_file() else None
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(model, path))
    except errors.RemoteEntryNotFoundError:
        return None
    except (OSError, ValueError) as error:
        if path == _POOLING:  # without a network, only the files that exist are in the Hub's cache
            return None
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"preprocess.embed: {model} is no folder, and cannot be downloaded: {reason}"
        ) from None
