import pytest


@pytest.mark.parametrize(
    ("text", "names", "columns", "rows"),
    [
        ("1.5,a\n2.5,b\n", (), ["0", "1"], 2),
        ("?,a,1\n2.5,b,2\n3.5,c,3\n", (), ["0", "1", "2"], 3),
        ("1,,,,\n1,2,3,4,5.5\n1,2,3,4,6\n", (), ["0", "1", "2", "3", "4"], 3),
        ("p,x\ne,x\np,y\n", (), ["0", "1"], 3),
        ("red,big\nblue,small\n", ["1"], ["0", "1"], 2),
        ("colour,size\nred,big\nblue,small\n", (), ["colour", "size"], 2),
        ("2019,2020\n1,2\n3,4\n", ["2020"], ["2019", "2020"], 2),
        ("0,1,2\n0.5,1.5,2\n3.5,4,5\n", ["2"], ["0", "1", "2"], 2),
        ("1,2,3\n0.5,1.5,2\n3.5,4,5\n", ["2"], ["1", "2", "3"], 2),
        (",a\n0,5\n1,6\n", (), ["0", "a"], 2),
        ("in,in,out\na,b,y\n1,2,3\n4,5,6\n", ["y"], ["a", "b", "y"], 2),
        ("no, ${x} ,Humidity(%),NA\n1,2,3,4\n", (), ["no", "${x}", "Humidity(%)", "NA"], 1),
    ],
)
def test_the_header_is_found_or_known_to_be_absent(read, text, names, columns, rows):
    table = read(text, names=names)
    assert (list(table.frame), len(table.frame)) == (columns, rows)
    assert table.has_header == (rows < text.count("\n"))


@pytest.mark.parametrize("text", ["id,2019,2020\n1,2,3\n4,5,6\n", "0,1,2\n3,4,5\n6,7,8\n"])
def test_a_doubtful_first_row_is_left_to_the_user(read, refusal, text):
    assert "data.header=true or data.header=false" in refusal(text)
    assert len(read(text, header=True).frame) == 2


def test_the_header_by_line_or_not_at_all(read, refusal):
    text = 'a "title,b\n\nx;y\n1;2\n'
    assert read(text, header=3).frame.to_dict("list") == {"x": [1], "y": [2]}
    assert "the next with text is 3" in refusal(text, header=2)
    assert "nothing from line 9 on" in refusal(text, header=9)
    assert read("a,b\nc,d\n", header=False).frame["0"].tolist() == ["a", "c"]
