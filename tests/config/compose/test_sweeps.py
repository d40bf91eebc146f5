import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.config.compose import overrides, sweeps
from foldwise.config.settings import Search
from foldwise.errors import InputError


@given(st.integers(-50, 50), st.integers(-50, 50), st.integers(-7, 7).filter(bool))
def test_a_range_is_pythons(start, stop, step):
    if expected := list(range(start, stop, step)):
        assert sweeps.parse("model.k", f"range({start},{stop},{step})") == expected
    else:
        with pytest.raises(InputError, match="empty sweep"):
            sweeps.parse("model.k", f"range({start},{stop},{step})")


@given(
    st.lists(
        st.integers() | st.floats(allow_nan=False, allow_infinity=False),
        min_size=1,
        max_size=6,
        unique_by=repr,
    )
)
def test_a_choice_keeps_its_values_and_their_types(values):
    assert repr(sweeps.parse("model.k", ",".join(map(repr, values)))) == repr(values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1e-3", [0.001]),
        ("range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("[1,2],[3]", [[1, 2], [3]]),
        ("3,null,None", [3, None]),
        ("no", ["no"]),
        ("'a b',true", ["a b", True]),
    ],
)
def test_values(text, expected):
    assert sweeps.parse("model.k", text) == expected


@given(
    st.integers(1, 30),
    st.integers(0, 30),
    st.integers(0, 99),
    st.sampled_from(["tag(log,interval(0.5,80))", "interval(0.5,80)", "int(interval(1,80))"]),
)
def test_more_draws_keep_the_earlier_ones_and_stay_inside(count, more, seed, text):
    few, many = (
        sweeps.to_axis("model.C", sweeps.parse("model.C", text), Search(samples=n), seed).values
        for n in (count, count + more)
    )
    assert many[:count] == few
    assert all(0.5 <= value <= 80 and isinstance(value, int) == text.startswith("int(") for value in many)


def test_log_draws_spread_evenly_over_the_decades():
    draws = sweeps.to_axis(
        "model.C", sweeps.parse("model.C", "tag(log,interval(0.01,100))"), Search(samples=2000), 0
    ).values
    for low, high in itertools.pairwise([0.01, 0.1, 1, 10, 100]):
        assert 430 < sum(low <= draw < high for draw in draws) < 570


@pytest.mark.parametrize(
    "name", ["Humidity(%)", "subject#", "données", "no", "2020", "1_2", "${x}", "a,b", "a=b", "1e3", "true"]
)
def test_column_names_stay_text(name):
    assert overrides.only([f"data.target={name}"], ["data.target"]) == {"data.target": name}


def test_list_items_stay_text():
    assert overrides.values("data.drop", "[Jitter(%), 007,'a, b',no]") == [["Jitter(%)", "007", "a, b", "no"]]
