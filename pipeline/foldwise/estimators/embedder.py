"""A sentence-embedding model in ONNX form, held whole, so that a saved model needs no other file."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.data.dataset import Features
from foldwise.errors import InputError

LIBRARIES = ("onnxruntime", "tokenizers")
INSTALL = "Embeddings need the text extra: uv sync --extra text, or install foldwise with [text]."
_MOST_TOKENS, _MOST_CHARACTERS = 256, 4_000


@dataclass(frozen=True, eq=False, repr=False)
class Embedder:
    graph: bytes
    tokenizer: str
    # Whether the first token stands for the string. Otherwise the mean of all tokens does.
    first_token: bool

    def vectors(self, strings: Sequence[str], threads: int = 1) -> np.ndarray:
        """Of length 1, or zeros for an empty string."""
        _ = self._engines
        with ThreadPoolExecutor(threads) as pool:
            return np.array(list(pool.map(self._vector, strings)), dtype=np.float16)

    def _vector(self, string: str) -> np.ndarray:
        """One at a time, since in a batch the last digits would depend on the other strings."""
        tokenizer, session = self._engines
        ids = np.array([tokenizer.encode(string[:_MOST_CHARACTERS]).ids or [0]], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = session.run(None, {one.name: given[one.name] for one in session.get_inputs()})[0][0]
        vector = output if output.ndim == 1 else output[0] if self.first_token else output.mean(axis=0)
        return vector / (np.linalg.norm(vector) or 1) * bool(string)

    @cached_property
    def _engines(self) -> tuple[Any, Any]:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import onnxruntime
            from tokenizers import Tokenizer, Truncation
        except ImportError:
            raise InputError(INSTALL) from None
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(self.graph, options, providers=["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_str(self.tokenizer)
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
        return tokenizer.compile(), session

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def embedded(features: Features, embedders: dict[str, Embedder]) -> Features:
    """With the vectors that its text lacks."""
    texts = dict(features.texts)
    for key, embedder in embedders.items():
        for name, text in texts.items():
            if key not in text.vectors:
                vectors = embedder.vectors(text.strings.tolist(), os.cpu_count() or 1)
                texts[name] = replace(text, vectors=text.vectors | {key: vectors})
    return replace(features, texts=texts)
