import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from PIL import Image
from support import assert_close

import pytfjs as tf


def values(records):
    return [record["outputs"]["y"] for record in records]


def test_the_demo_reads_its_picture_as_seven(pytfjs):
    assert pytfjs("predict digits seven.png -k 1").stdout.split()[:2] == ["seven.png", "seven"]


def test_a_folder_is_read_in_natural_order_without_hidden_and_other_files(
    records, save_echo, save_picture
):
    save_echo([None, 1, 1, 1], valueRange=[0, 255])
    for name, shade in {"10.png": 3, "2.PNG": 2, "a/1.png": 4, "._2.png": 9}.items():
        save_picture(f"photos/{name}", shade)
    Path("photos/notes.txt").write_text("taken in May")
    assert np.ravel(values(records("echo photos"))).tolist() == [2, 3, 4]


def test_a_link_to_a_folder_is_followed_unless_it_leads_back(records, save_picture):
    save_picture("archive/1.png", 0)
    Path("photos").mkdir()
    Path("photos/old").symlink_to("../archive")
    Path("archive/new").symlink_to("../photos")
    assert [record["file"] for record in records("digits photos")] == ["photos/old/1.png"]


@pytest.mark.parametrize("pattern", ["photos/**/*.png", "photos/**"])
def test_a_glob_gives_each_file_once(records, save_picture, pattern):
    save_picture("photos/1.png", 0)
    save_picture("photos/a/2.png", 0)
    found = [Path(record["file"]).name for record in records(f"digits '{pattern}'")]
    assert found == ["1.png", "2.png"]


def test_unreadable_files_are_named_and_the_rest_go_on(pytfjs):
    Path("cut.png").write_bytes(Path("seven.png").read_bytes()[:200])
    Path("text.npy").write_text("no array")
    np.save("small.npy", np.zeros((5, 5, 1), np.float32))
    result = pytfjs("predict digits cut.png absent.jpg text.npy small.npy seven.png", status=1)
    *reports, summary = result.stderr.splitlines()
    names = [report.split(": ")[0] for report in reports]
    assert names == ["cut.png", "absent.jpg", "text.npy", "small.npy"]
    assert "needs shape [None, 28, 28, 1], got [5, 5, 1]" in reports[-1]
    assert summary == "4 of 5 failed"
    assert result.stdout.startswith("seven.png")


def test_a_folder_that_cannot_be_listed_is_reported_and_the_rest_go_on(pytfjs, monkeypatch):
    def scandir(path, real=os.scandir):
        if path.endswith("digits"):
            raise PermissionError
        return real(path)

    monkeypatch.setattr("pytfjs.cli.files.os", SimpleNamespace(**vars(os) | {"scandir": scandir}))
    result = pytfjs("predict digits .", status=1)
    assert "digits: " in result.stderr
    assert "seven.png" in result.stdout


def test_a_value_range_is_never_guessed(pytfjs, records, save_echo, save_picture):
    save_echo([None, 1, 2, 1])
    save_picture("a.png", [[0, 255]])
    np.save("pixels.npy", np.zeros((1, 2, 1), np.uint8))
    assert "--range" in pytfjs("predict echo a.png", status=2).stderr
    assert "--range" in pytfjs("predict echo pixels.npy", status=2).stderr
    assert values(records("echo a.png pixels.npy --range -1 1")) == [[[[-1], [1]]], [[[-1], [-1]]]]


def test_a_model_of_whole_numbers_gets_the_pixels_as_they_are(records, save_echo, save_picture):
    save_echo([1, 1, 2, 1], "int32")
    save_picture("a.png", [[7, 200]])
    assert values(records("echo a.png")) == [[[[7], [200]]]]


def test_a_photo_is_turned_as_its_exif_says(records, save_echo):
    save_echo([None, None, None, 1], valueRange=[0, 255])
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.uint8([[1, 2]])).save("turned.png", exif=exif)
    assert values(records("echo turned.png")) == [[[[1]], [[2]]]]


def test_size_and_crop_take_the_centre_for_a_model_of_free_size(records, save_echo, save_picture):
    save_echo([None, None, None, 1], valueRange=[0, 255])
    save_picture("a.png", [[0, 90, 0]])
    assert values(records("echo a.png --size 1 1 --crop")) == [[[[90]]]]


@pytest.mark.parametrize("shape", [[None, 2], [1, 2]])
def test_each_row_of_an_array_is_an_example_whatever_the_batches(records, save_echo, shape):
    save_echo(shape)
    rows = np.arange(14.0).reshape(7, 2)
    np.save("rows.npy", rows)
    found = records("echo rows.npy --batch-size 3")
    assert [record["row"] for record in found] == list(range(7))
    assert values(found) == rows.tolist()


def test_an_npz_file_feeds_several_inputs_by_name(pytfjs, records):
    tf.save_graph_model(lambda a, b: {"y": a - b}, "minus", [[None, 1], [None, 1]])
    np.savez("pair.npz", b=[[1], [2]], a=[[10], [10]])
    np.savez("half.npz", a=[[10]])
    assert values(records("minus pair.npz")) == [[9], [8]]
    assert "inputs are ['a', 'b']" in pytfjs("predict minus half.npz", status=1).stderr


def test_a_pickle_is_never_loaded(pytfjs):
    np.save("objects.npy", np.array([print], object))
    assert "objects.npy: not a whole NumPy" in pytfjs("predict digits objects.npy", 1).stderr


def test_a_row_that_the_model_refuses_spoils_no_other(pytfjs):
    inputs = {"x": tf.TensorInfo("x", [None, 1], "int32")}
    tf.save_graph_model(lambda x: {"y": tf.gather([5.0, 6.0], x)}, "lookup", inputs)
    np.save("ids.npy", [[1], [9], [0]])
    result = pytfjs("predict lookup ids.npy --format csv", status=1)
    assert result.stdout.splitlines() == ["file,row,y", "ids.npy,0,6.0", "ids.npy,2,5.0"]
    assert result.stderr.startswith("ids.npy:1: ")


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1.5,2\n3,4\n",
        "1.5,2\n3,4",
        "\ufeffa;b\r\n1,5;2\r\n;\r\n3;4\r\n",
        "Sales\na\tb\n1.5\t2\n3\t4",
    ],
)
def test_a_table_reads_alike_however_it_was_saved(records, save_echo, content):
    save_echo([None, 2])
    Path("rows.csv").write_bytes(content.encode())
    assert values(records("echo rows.csv")) == [[1.5, 2], [3, 4]]


def test_columns_are_chosen_by_name_and_a_bad_cell_fails_only_its_row(pytfjs, save_echo):
    save_echo([None, 2])
    Path("rows.csv").write_text("name,A,b\nx,1,2\ny,?,4\nz,5,6\n")
    assert "choose with --columns" in pytfjs("predict echo rows.csv", status=1).stderr
    result = pytfjs("predict echo rows.csv --columns b,a --format csv", status=1)
    assert result.stdout.splitlines()[1:] == ["rows.csv,2,2.0,1.0", "rows.csv,4,6.0,5.0"]
    assert result.stderr.startswith("rows.csv:3: column 'a' is empty")


def test_a_row_of_another_length_fails_alone(records, save_echo):
    save_echo([None, 2])
    Path("rows.csv").write_text("a,b\n1,2\n3\n5,6\n")
    assert values(records("echo rows.csv", status=1)) == [[1, 2], [5, 6]]


def test_a_model_of_text_gets_cells_that_look_like_numbers_as_text(records, save_echo):
    save_echo([None], "string")
    Path("rows.csv").write_text("review\n007\ngood\n10\n")
    assert values(records("echo rows.csv")) == ["007", "good", "10"]


def test_ml5_inputs_without_names_need_no_header(records, save_echo):
    save_echo([None, 2])
    numbers = {name: {"dtype": "number"} for name in "01"}
    Path("echo/model_meta.json").write_text(json.dumps({"inputs": numbers, "outputs": numbers}))
    Path("rows.csv").write_text("5,10\n")
    assert records("echo rows.csv")[0]["outputs"] == {"0": 5, "1": 10}


def test_an_ml5_side_file_orders_and_scales_the_columns_and_the_result(records, save_echo):
    save_echo([None, 2])
    spans = {name: {"dtype": "number", "min": 0, "max": 10} for name in ("b", "a")}
    targets = {name: {"dtype": "number", "min": 0, "max": 100} for name in ("p", "q")}
    meta = {"inputs": spans, "outputs": targets, "isNormalized": True}
    Path("echo/model_meta.json").write_text(json.dumps(meta))
    Path("rows.csv").write_text("a,note,b\n5,hello,10\n")
    assert records("echo rows.csv")[0]["outputs"] == {"p": 100, "q": 50}


def test_text_is_one_example_a_file_or_one_a_line(records, save_echo):
    save_echo([None], "string")
    Path("poem.txt").write_bytes("\ufeffone\r\n\r\ntwö\r\n".encode())
    assert values(records("echo poem.txt")) == ["one\n\ntwö"]
    by_line = records("echo poem.txt --lines")
    assert [(record["row"], record["outputs"]["y"]) for record in by_line] == [
        (1, "one"),
        (3, "twö"),
    ]


def test_text_in_another_encoding_is_refused_until_that_is_named(pytfjs, records, save_echo):
    save_echo([None], "string")
    Path("old.txt").write_bytes("café".encode("cp1252"))
    assert "--encoding" in pytfjs("predict echo old.txt", status=1).stderr
    assert values(records("echo old.txt --encoding cp1252")) == ["café"]


def test_sound_is_mixed_down_and_cut_into_windows(pytfjs, records, save_echo):
    save_echo([None, 2, 1])
    soundfile.write("a.wav", [[0.5, 0], [0.5, 0.5], [-1, 0]], 8000, "PCM_24")
    assert "--sample-rate" in pytfjs("predict echo a.wav", status=2).stderr
    assert values(records("echo a.wav --sample-rate 8000")) == [[[0.25], [0.5]], [[-0.5], [0]]]


def test_sound_is_resampled_to_the_models_rate(records, save_echo):
    save_echo([None, None])
    soundfile.write("a.wav", np.sin(np.arange(1000) / 20), 16000, "FLOAT")
    (samples,) = values(records("echo a.wav --sample-rate 8000"))
    assert_close(samples[100:400], np.sin(np.arange(100, 400) / 10), atol=1e-3)


def test_a_missing_extra_is_named(pytfjs, save_echo, monkeypatch):
    save_echo([None, 2])
    monkeypatch.setitem(sys.modules, "soundfile", None)
    assert "[audio]" in pytfjs("predict echo a.wav --sample-rate 8000", status=1).stderr
