from pathlib import Path

import pytest

from foldwise.errors import InputError
from foldwise.store.references import out_for
from foldwise.store.results import Result


@pytest.mark.parametrize(
    ("text", "message"), [('{"loss": 0.1}', "foldwise did not write"), ("[1]", "not a JSON object")]
)
def test_another_programs_summary_is_refused_in_words(tmp_path, text, message):
    (tmp_path / "summary.json").write_text(text)
    with pytest.raises(InputError, match=message):
        Result.at(tmp_path)


def test_a_result_at_the_top_of_a_container_has_the_default_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert out_for(None, Result(Path("/model"))).root == tmp_path / "results"
