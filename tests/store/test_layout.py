from hypothesis import example, given
from hypothesis import strategies as st

from foldwise.store.layout import Out, folder_name


@given(st.text(min_size=1, max_size=200))
@example("../x")
@example("cache")
@example(".work")
@example("é" * 200)
def test_any_name_is_one_folder_that_is_listed(tmp_path_factory, name):
    out = Out(tmp_path_factory.mktemp("out"))
    result = out.root / folder_name(name) / "id"
    result.mkdir(parents=True)
    (result / "summary.json").touch()
    assert result.resolve().parents[1] == out.root
    assert out.results() == [result]


def test_names_that_differ_keep_apart():
    assert len({folder_name(name) for name in ("a/b", "a_b", "a?b", "a b")}) == 4
