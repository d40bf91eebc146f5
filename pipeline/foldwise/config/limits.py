"""Size limits, checked before any work starts."""

from foldwise.errors import InputError

CANDIDATES = 20_000
EXPERIMENTS = 2_000
CELLS = 20_000_000
SPLITS = 200_000
COLUMNS = 20_000
LEFT_OUT = 50_000
CLASSES = 5_000
STEPS = 1_000_000


class PastLimit(InputError):
    pass


def check(what: str, count: int, limit: int, remedy: str) -> None:
    if count > limit:
        raise PastLimit(f"{count:,} {what} is past the limit of {limit:,}. {remedy}")
