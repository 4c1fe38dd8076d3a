import pytest

import pytfjs as tf

CLEAN = "name,mass\nann,1081.25\nbo,-7\n"
ROWS = [{"name": "ann", "mass": 1081.25}, {"name": "bo", "mass": -7}]


@pytest.fixture
def table(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return tf.data.csv(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n , \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Weights,\n,\n" + CLEAN,
        CLEAN + "Total,1074.25\n",
        "name;mass\nann;1.081,25\nbo;\u22127\n",
        'name,mass\n"ann","1,081.25"\nbo,(7)',
        ",name,mass\n0,ann,1081.25\n1,bo,-7",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(table, text):
    assert table(text).to_array() == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        (CLEAN + "cy\n", "line 4: the table has 2 columns.* this row has 1"),
        (CLEAN + "cy,1,2\n", "line 4: .* this row has 3"),
        (CLEAN + "cy,#DIV/0!\n", "line 4: '#DIV/0!' in column 'mass' is not a number"),
        (CLEAN + '"cy,3\ndi,4\n', "line 4: .*check its quotes"),
        ("a;b\n1,234;2\n", "line 2: '1,234' in column 'a' may be 1234 or 1.234; pass decimal"),
        ("5.1,setosa\n4.9,setosa\n", "line 1: may be a header or data"),
        ("1,#DIV/0!,3\n4,5,6\n", "line 1: may be a header or data"),
        ("0,1,2\n3,4,5\n", "line 1: may be a header or data"),
        ("name,kind,\nann,a,x\nbo,b,y\n", "line 2: is wider than the rows above"),
        ("a,a\n1,2\n", "2 columns are named 'a'"),
        ("size,,price\nw,h,eur\n1,2,3\n", "column 2 has no name.*skip_rows"),
        ("a\nann,1\nbo,2\n", "line 2: may be a header"),
        ("name\ndéa\n".encode("cp1252"), "not text in utf-8.*encoding="),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line_and_cause(table, text, cause):
    with pytest.raises(ValueError, match=rf"t\.csv.*{cause}"):
        table(text).to_array()


def test_options_settle_what_is_doubtful(table):
    assert list(table("a;b\n1,234;2\n", decimal=",")) == [{"a": 1.234, "b": 2}]
    assert list(table("x\ny\né\n".encode("utf-16"), skip_rows=1, encoding="utf-16")) == [{"y": "é"}]
    spaced = table(" 5.1 \t a\n", has_header=False, column_names="xy", delim_whitespace=True)
    assert list(spaced) == [{"x": 5.1, "y": "a"}]


def test_a_first_row_of_numbers_is_data(table):
    assert list(table("1,5;2\n3;4\n")) == [{"0": 1.5, "1": 2}, {"0": 3, "1": 4}]


def test_a_first_row_with_a_gap_is_data(table):
    assert [row["1"] for row in table("n/a,2\n3,4\n")] == [2, 4]


@pytest.mark.parametrize("text", ["Run 7\n\n4,5,6\n7,8,9\n", ",0,1,2\n0,4,5,6\n1,7,8,9\n"])
def test_columns_without_names_may_have_a_title_or_pandas_labels(table, text):
    assert [list(row.values()) for row in table(text)] == [[4, 5, 6], [7, 8, 9]]


def test_a_column_of_text_keeps_what_looks_like_a_number(table):
    rows = table('id,note\n1,007\n2,"a,\nb"\n3,NA\n4,sum\n')
    assert [row["note"] for row in rows] == ["007", "a,\nb", "NA", "sum"]


def test_configs_choose_labels_types_and_defaults_in_any_letter_case(table):
    configs = {
        "kind": {"is_label": True, "dtype": "int32"},
        "zip": {"dtype": "string"},
        "ok": {"dtype": "bool", "default": False},
    }
    text = "ZIP,skipped,OK,Kind\n01234,x,TRUE,1\n99999,y,,2\n"
    dataset = table(text, column_configs=configs, configured_columns_only=True)
    assert dataset.column_names() == ["kind", "zip", "ok"]
    (batch,) = dataset.batch(2)
    assert batch["xs"]["zip"].array() == ["01234", "99999"]
    assert batch["xs"]["ok"].array() == [True, False]
    assert (batch["ys"]["kind"].array(), batch["ys"]["kind"].dtype) == ([1, 2], "int32")


def test_an_empty_cell_is_none_unless_it_is_required(table):
    assert [row["b"] for row in table("a,b\n1,\n2,n/a\n3,4\n")] == [None, None, 4]
    with pytest.raises(ValueError, match=r"line 2: .*column 'b' .*required"):
        table("a,b\n1,\n", column_configs={"b": {"required": True}}).to_array()


def test_a_config_that_fits_nothing_is_refused(table):
    with pytest.raises(ValueError, match="no column 'age' among"):
        table(CLEAN, column_configs={"age": {}}).to_array()
    with pytest.raises(ValueError, match="is_label"):
        table(CLEAN, column_configs={"mass": {"isLabel": True}})
