"""Decides which columns are features, which are free text, and which are left out."""

from dataclasses import dataclass

from foldwise.config.request import ENCODED_INPUTS, GENERATE, Request
from foldwise.data import free_text, identifiers
from foldwise.data.dataset import Dataset
from foldwise.errors import InputError, quoted
from foldwise.search import embedding, monotone
from foldwise.store.summary import ColumnSummary


@dataclass(frozen=True)
class Columns:
    features: tuple[str, ...]
    texts: tuple[str, ...]
    # The texts that the user did not declare.
    found: tuple[str, ...]
    # With the reason.
    left_out: dict[str, str]

    @classmethod
    def of(cls, request: Request, development: Dataset) -> "Columns":
        data, families = request.settings.data, request.families
        if all(family.object for family in families):  # they get every column
            return cls(tuple(development.features.columns), (), (), {})
        can_read = any(map(request.enriches, families)) or any(
            family.input == "counts" for family in families
        )
        found = free_text.found(development, data) if can_read else ()
        encoded = any(family.input in ENCODED_INPUTS for family in families)
        unusable = identifiers.unusable(development, data, encoded, found)
        features = tuple(name for name in development.features.columns if name not in unusable)
        if not features and not found and not development.features.documents:
            reasons = "".join(f" '{name}' is left out ({reason})." for name, reason in unusable.items())
            raise InputError(f"No feature is left to learn from.{reasons} Text goes in data.text.")
        texts = () if development.task == "multilabel" else found or data.declared_text
        return cls(features, texts, found, {name: why for name, why in unusable.items() if name not in found})

    @property
    def notes(self) -> list[str]:
        return [f"Used as free text: {quoted(list(self.found))}. 'data.text=[]' turns that off."] * bool(
            self.found
        )

    def described(self, column: ColumnSummary) -> ColumnSummary:
        if column.name in self.left_out:
            return column.model_copy(update={"role": f"left out ({self.left_out[column.name]})"})
        if column.name in self.found:
            return column.model_copy(
                update={"role": "text and feature" if column.name in self.features else "text"}
            )
        return column


def with_embedders(request: Request, columns: Columns) -> Request:
    """Refuses embeddings and generated features where they would have no effect."""
    names = list(dict.fromkeys(variant.embed for variant in request.preprocess if variant.embed))
    generates = any(variant.generate not in (None, "none") for variant in request.preprocess)
    if (names or generates) and not any(map(request.enriches, request.families)):
        raise InputError(
            f"preprocess.{'embed' if names else 'generate'} does not apply to an estimator object, to "
            "okapi_knn or with preprocess=none."
        )
    if not columns.texts and (names or any(variant.generate == "terms" for variant in request.preprocess)):
        raise InputError(
            f"preprocess.{'embed' if names else 'generate=terms'} needs a column of free text, and one "
            "target for each row. Name it in data.text."
        )
    own = [family for family in request.families if generates or GENERATE in family.grid]
    if any(monotone.constrains(request, family) for family in own):
        raise InputError("preprocess.generate would break a monotone constraint: leave one of them out.")
    return request.model_copy(update={"embedders": {name: embedding.located(name) for name in names}})
