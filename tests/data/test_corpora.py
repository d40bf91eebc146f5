import gzip
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shared_data import shared

from foldwise.data.corpora import read_rcv1, read_reuters
from foldwise.data.documents import count_terms
from foldwise.data.downloads import corpus_files
from foldwise.errors import InputError

TOKENS = b".I 7\n.W\noil oil\ngas\n\n.I 9\n.W\ngas\n\n"
QRELS = b"M14 7 1\nC11 7 1\nC11 9 1\n"


def write_rcv1(folder, tokens=TOKENS, qrels=QRELS):
    (folder / "lyrl2004_tokens_train.dat.gz").write_bytes(tokens)
    (folder / "rcv1-v2.topics.qrels").write_bytes(qrels)
    return folder


def bags(documents):
    return [
        {documents.vocabulary[term]: count for term, count in zip(row.indices, row.data, strict=True)}
        for row in documents.counts
    ]


lines = st.lists(st.lists(st.text("abiw019", min_size=1, max_size=3), max_size=4), max_size=3)
stories = st.tuples(lines, st.sets(st.sampled_from(["C11", "CCAT", "M14"])))


@given(
    st.lists(st.lists(stories, min_size=1, max_size=4), min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.booleans(),
)
def test_whatever_is_written_in_the_lyrl2004_layout_is_read_back(files, newline, packed, ends_bare):
    files[0][0][1].add("GCAT")
    written, qrels = [], ["E12 999 1"]
    with tempfile.TemporaryDirectory() as name:

        def write(file, rows):
            content = newline.join(rows).encode()
            content = content.rstrip() if ends_bare else content + newline.encode()
            target = Path(name, file + ".gz" * packed)
            target.write_bytes(gzip.compress(content) if packed else content)

        for part, file in enumerate(files):
            rows = []
            for body, topics in file:
                identifier = str(100 - len(written))
                rows += [f".I {identifier}", ".W", *map(" ".join, body), ""]
                qrels += [f"{topic} {identifier} 1" for topic in topics]
                written.append((identifier, [token for line in body for token in line], sorted(topics)))
            write(f"lyrl2004_tokens_test_pt{part}.dat", rows)
        write("rcv1-v2.topics.qrels", qrels)
        corpus = read_rcv1(Path(name))

    ids, tokens, labels = map(list, zip(*written, strict=True))
    assert (corpus.ids, corpus.labels) == (ids, labels)
    assert bags(corpus.documents) == [Counter(document) for document in tokens]
    as_text = count_terms(map(" ".join, tokens), corpus.documents.vocabulary)
    assert (as_text.counts != corpus.documents.counts).nnz == 0


def test_a_file_that_is_there_packed_and_unpacked_is_read_once(tmp_path):
    write_rcv1(tmp_path, gzip.compress(TOKENS))
    (tmp_path / "lyrl2004_tokens_train.dat").write_bytes(TOKENS)
    assert read_rcv1(tmp_path).ids == ["7", "9"]


def test_one_token_file_can_be_named(tmp_path):
    (write_rcv1(tmp_path) / "lyrl2004_tokens_test_pt0.dat").write_bytes(TOKENS)
    assert read_rcv1(tmp_path / "lyrl2004_tokens_test_pt0.dat").labels == [["C11", "M14"], ["C11"]]


@pytest.mark.parametrize(
    ("tokens", "qrels", "message"),
    [
        (gzip.compress(TOKENS)[:-12], QRELS, "Cannot read .*train.dat.gz.*fetch it again"),
        (b"\xff\xfe\x00", QRELS, "Cannot read"),
        (b"", QRELS, "holds no document"),
        (b"<html>\n", QRELS, "line 1: expected '.I'.*<html>"),
        (b".I 7\noil\n", QRELS, "line 2: expected '.W'"),
        (TOKENS + b".I 10\n", QRELS, "cut short: document 10"),
        (TOKENS + TOKENS, QRELS, "Document 7 .* already"),
        (TOKENS, b"C11 7 1\nC11\n", "qrels', line 2: expected a topic"),
        (TOKENS, b"C11 8 1\n", "none of the 2 documents"),
    ],
    ids=range(9),
)
def test_damaged_rcv1_files_are_named(tmp_path, tokens, qrels, message):
    with pytest.raises(InputError, match=message):
        read_rcv1(write_rcv1(tmp_path, tokens, qrels))


def test_missing_rcv1_files_are_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_rcv1(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="no RCV1 token file"):
        read_rcv1(tmp_path)
    (tmp_path / "lyrl2004_tokens_train.dat").write_bytes(TOKENS)
    with pytest.raises(InputError, match=r"put rcv1-v2\.topics\.qrels\.gz beside"):
        read_rcv1(tmp_path)


def test_the_rcv1_sample_has_its_stated_size():
    corpus = read_rcv1(shared("rcv1"))
    assert len(corpus.ids) == corpus.documents.counts.shape[0] == 27_554
    assert len(set().union(*corpus.labels)) == 102


@pytest.fixture
def reuters(tmp_path):
    folder = tmp_path / "unpacked" / "reuters"
    for name, text in {
        "cats.txt": "test/14 trade grain\r\ntraining/1 cocoa\r\n",
        "test/14": "Grain trade",
        "training/1": "CAFÉ cocoa cocoa",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode("latin-1"))
    shutil.make_archive(tmp_path / "packed" / "reuters", "zip", folder.parent)
    return tmp_path


@pytest.mark.parametrize("where", ["packed", "packed/reuters.zip", "unpacked", "unpacked/reuters"])
def test_reuters_is_read_packed_or_not(reuters, where):
    corpus = read_reuters(reuters / where)
    assert corpus.ids == ["test/14", "training/1"]
    assert corpus.labels == [["grain", "trade"], ["cocoa"]]
    assert bags(corpus.documents) == [{"grain": 1, "trade": 1}, {"café": 1, "cocoa": 2}]


def test_every_reuters_file_that_is_read_is_listed(reuters):
    assert [file.name for file in corpus_files("reuters", reuters / "unpacked")] == ["cats.txt", "14", "1"]
    assert corpus_files("reuters", reuters / "packed") == [reuters / "packed" / "reuters.zip"]


def test_a_damaged_reuters_corpus_is_named(reuters):
    with pytest.raises(InputError, match="holds neither"):
        read_reuters(reuters)
    (reuters / "unpacked/reuters/test/14").unlink()
    with pytest.raises(InputError, match="lacks test/14"):
        read_reuters(reuters / "unpacked")
    archive = reuters / "packed/reuters.zip"
    archive.write_bytes(archive.read_bytes()[:100])
    with pytest.raises(InputError, match=r"Cannot read .*reuters\.zip"):
        read_reuters(archive)
