import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import pytfjs as tf


@pytest.fixture
def scores(save_echo):
    save_echo([None, 3], labels=["cat", "dog", "=cmd|x\x1b[2J"])
    np.save("scores.npy", np.float32([[0.1, 0.7, 0.2]]))


def read_csv(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.usefixtures("scores")
def test_classes_are_ranked_by_score_unless_raw_values_are_asked_for(records):
    assert records("echo scores.npy -k 1")[0]["top"] == [{"label": "dog", "score": 0.7}]
    assert records("echo scores.npy --raw")[0]["outputs"] == {"y": [0.1, 0.7, 0.2]}


@pytest.mark.usefixtures("scores")
def test_names_and_labels_stay_text_in_a_terminal_and_a_spreadsheet(pytfjs):
    shutil.copy("scores.npy", "@sum.npy")
    table = pytfjs("predict echo @sum.npy").stdout
    assert r"=cmd|x\x1b[2J" in table
    pytfjs("predict echo @sum.npy -k 2 -o out.csv")
    assert read_csv("out.csv") == [
        ["file", "row", "label", "score", "label_2", "score_2"],
        ["'@sum.npy", "0", "dog", "0.7", r"'=cmd|x\x1b[2J", "0.2"],
    ]


@pytest.mark.usefixtures("scores")
def test_a_labels_file_overrides_the_side_file_and_must_fit(pytfjs, records):
    Path("labels.txt").write_bytes(b"0 red\r\n1 dark green\r\n2 blue\r\n\r\n")
    assert records("echo scores.npy --labels labels.txt")[0]["top"][0]["label"] == "dark green"
    Path("labels.txt").write_text("red\ngreen\n")
    assert "of 2 scores" in pytfjs("predict echo scores.npy --labels labels.txt", 1).stderr


def test_one_sigmoid_serves_two_labels(records, save_echo):
    save_echo([None, 1], labels=["no", "yes"])
    np.save("p.npy", [0.25])
    top = records("echo p.npy")[0]["top"]
    assert top == [{"label": "no", "score": 0.75}, {"label": "yes", "score": 0.25}]


def test_json_has_null_for_what_it_cannot_hold(records, save_echo):
    save_echo([None, 3])
    np.save("odd.npy", [np.nan, np.inf, 1])
    assert records("echo odd.npy")[0]["outputs"] == {"y": [None, None, 1]}


@pytest.mark.usefixtures("scores")
def test_an_npz_file_stacks_the_outputs_and_needs_no_pickle(pytfjs):
    pytfjs("predict echo scores.npy scores.npy -o out.npz")
    with np.load("out.npz") as saved:
        assert saved["y"].shape == (2, 3)
        assert saved["file"].tolist() == ["scores.npy"] * 2
        assert saved["labels"][0] == "cat"


def test_an_image_to_image_model_writes_a_picture_for_each(pytfjs, save_picture):
    tf.save_graph_model(lambda x: 1 - x, "negative", [None, None, None, 1])
    for name, shade in {"a.png": 10, "a.jpg": 20, "deep/b.png": 30}.items():
        save_picture(f"photos/{name}", [[shade] * (shade // 10)])
    for _ in range(2):  # the second run must not take the first's results for inputs
        pytfjs("predict negative photos --range 0 1 -o photos/out")
    made = {
        path.relative_to("photos/out").as_posix(): tf.io.decode_image(path).numpy().ravel().tolist()
        for path in Path("photos/out").rglob("*.png")
    }
    assert made == {"a.png": [235] * 2, "a-2.png": [245], "deep/b.png": [225] * 3}


def test_an_output_may_not_replace_an_input(pytfjs, save_echo):
    save_echo([None, 2])
    Path("rows.csv").write_text("1,2\n")
    assert "overwrite" in pytfjs("predict echo rows.csv -o ./rows.csv", status=2).stderr
    assert "overwrite" in pytfjs("predict digits seven.png -o .", status=2).stderr
    assert Path("rows.csv").read_text() == "1,2\n"


def test_an_earlier_output_survives_a_run_without_results(pytfjs):
    Path("out.csv").write_text("yesterday")
    pytfjs("predict digits absent.png -o out.csv", status=1)
    assert Path("out.csv").read_text() == "yesterday"


def test_an_earlier_output_survives_a_run_that_stops_and_so_do_its_results(pytfjs, save_echo):
    save_echo([None, None])
    np.save("a.npy", [1])
    np.save("b.npy", [2, 3])
    Path("out.csv").write_text("yesterday")
    assert "out.csv.partial" in pytfjs("predict echo a.npy b.npy -o out.csv", status=1).stderr
    assert Path("out.csv").read_text() == "yesterday"
    assert read_csv("out.csv.partial")[1:] == [["a.npy", "", "1.0"]]
    assert pytfjs("predict echo a.npy -o out.csv").stderr == "wrote 1 result to out.csv\n"
    assert [path.name for path in Path().glob("out.*")] == ["out.csv"]


def test_ordinary_spaces_and_emoji_stay_as_they_are(pytfjs, save_echo):
    name, label = "at 9.41\u202fAM.npy", "\U0001f468\u200d\U0001f4bb\u3000\u732b"
    save_echo([None, 1], labels=[label])
    np.save(name, [1])
    pytfjs(["predict", "echo", name, "-o", "out.csv"])
    assert read_csv("out.csv")[1] == [name, "", label, "1.0"]


def test_a_long_run_reports_progress_in_a_log(pytfjs, monkeypatch):
    monkeypatch.setattr("pytfjs.cli.progress._SECONDS_BETWEEN_LINES", -1)
    assert pytfjs("predict digits seven.png ./seven.png").stderr == "1 of 2 files\n"
