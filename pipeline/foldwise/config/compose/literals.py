"""The keys whose values bypass Hydra's parser: paths, column names, labels and file-format values."""

_DATA_TEXT = (
    "path target group time weight positive separator decimal thousands encoding sheet dates label_separator"
)
_DATA_LISTS = "features drop text missing not_missing categories"
LITERAL_KEYS = {
    *("name", "holdout.column", "holdout.value", "holdout.path", "study.setting", "tracking.uri"),
    "search.after",
    *(f"data.{key}" for key in _DATA_TEXT.split()),
}
LIST_KEYS = {"study.sizes", "study.strategies", *(f"data.{key}" for key in _DATA_LISTS.split())}
