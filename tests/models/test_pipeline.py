import pickle

import numpy as np
import pytest

import pytfjs as tf

TEACHABLE = {"packageName": "@teachablemachine/image", "labels": ["red", "green", "blue"]}
ML5 = {
    "inputs": {
        "mass": {"dtype": "number", "min": 10, "max": 20},
        "size": {"dtype": "string", "legend": {"2": [0, 1], "XL": [1, 0]}},
    },
    "outputs": {
        "kind": {"dtype": "string", "legend": dict(zip("abc", np.eye(3).tolist(), strict=True))}
    },
    "isNormalized": True,
}


def echo(shape, side_file, description):
    """The files of a model whose outputs are its inputs, so that scores show the preprocessing."""
    config = {"name": "echo", "batch_input_shape": [None, *shape], "target_shape": [-1]}
    topology = {"class_name": "Sequential", "config": [{"class_name": "Reshape", "config": config}]}
    return {"model.json": {"modelTopology": topology}, side_file: description}


def test_teachable_machine_crops_the_centre_and_divides_by_127():
    pipeline = tf.load_pipeline(echo([1, 1, 3], "metadata.json", TEACHABLE))
    picture = tf.io.encode_png([[[9, 9, 9], [127, 254, 0], [9, 9, 9]]])
    scores = pipeline(picture)
    assert list(scores) == ["green", "red", "blue"]
    assert scores == pytest.approx({"red": 0, "green": 1, "blue": -1}, abs=1e-6)
    assert list(pickle.loads(pickle.dumps(pipeline)).map([picture] * 3, 2)) == [scores] * 3


def test_a_grey_teachable_machine_model_mixes_the_colours():
    metadata = {**TEACHABLE, "labels": ["grey"], "grayscale": True}
    scores = tf.load_pipeline(echo([1, 1, 1], "metadata.json", metadata))([[[127, 254, 0]]])
    assert scores == pytest.approx({"grey": 0.2989 + 2 * 0.587 - 1})


@pytest.mark.parametrize("shape", [[1, 5, 1], [1, 1, 5], [1, 5]])
def test_a_value_range_scales_pixels_for_any_layout(shape):
    pipeline = tf.load_pipeline(echo(shape, "metadata.json", {"valueRange": [0, 5]}))
    scores = pipeline([[0, 51, 102, 153, 255]])
    assert scores == pytest.approx({"0": 0, "1": 1, "2": 2, "3": 3, "4": 5})


def test_a_value_range_is_never_guessed():
    pipeline = tf.load_pipeline(echo([1, 1, 1], "metadata.json", {"labels": ["a"]}))
    with pytest.raises(ValueError, match="valueRange"):
        pipeline(tf.io.encode_png([[[1]]]))
    assert pipeline([[[0.5]]]) == {"a": 0.5}


@pytest.mark.parametrize("row", [{"Size": 2.0, "MASS": "15", "other": 1}, [15, "2"]])
def test_ml5_scales_numbers_and_encodes_categories(row):
    assert tf.load_pipeline(echo([3], "model_meta.json", ML5))(row) == {"a": 0.5, "b": 0, "c": 1}


def test_ml5_regression_gives_quantities_in_their_own_units():
    outputs = {name: {"dtype": "number", "min": 100, "max": 200} for name in "xyz"}
    pipeline = tf.load_pipeline(echo([3], "model_meta.json", {**ML5, "outputs": outputs}))
    assert list(pipeline([15, "xl"]).items()) == [("x", 150), ("y", 200), ("z", 100)]


def test_an_ml5_picture_model_takes_four_channels():
    outputs = {
        "kind": {"dtype": "string", "legend": dict(zip("rgba", np.eye(4).tolist(), strict=True))}
    }
    inputs = {"image": {"dtype": "array", "min": 0, "max": 255}}
    meta = {**ML5, "inputUnits": [1, 1, 4], "inputs": inputs, "outputs": outputs}
    scores = tf.load_pipeline(echo([1, 1, 4], "model_meta.json", meta))([[[0, 51, 102]]])
    assert scores == pytest.approx({"r": 0, "g": 0.2, "b": 0.4, "a": 1})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"mass": 1}, r"lacks \['size'\]"),
        ([1], "a value for each"),
        ([None, "XL"], "'mass' must be a number"),
        ([1, "S"], r"'size' must be one of \['XL', '2'\]"),
    ],
)
def test_a_bad_row_names_the_column(row, cause):
    with pytest.raises(ValueError, match=cause):
        tf.load_pipeline(echo([3], "model_meta.json", ML5))(row)


@pytest.mark.parametrize(
    ("name", "description", "cause"),
    [
        ("notes.json", {}, "no labels or preprocessing"),
        ("metadata.json", "{", r"metadata\.json beside .*not valid JSON"),
        ("metadata.json", {"labels": ["a"]}, "needs 2 labels, but its description has 1"),
        ("metadata.json", {"valueRange": [0]}, "two numbers"),
        ("model_meta.json", ML5, "needs 2 input values"),
    ],
)
def test_a_faulty_description_stops_the_pipeline_but_not_the_model(name, description, cause):
    files = echo([2], name, description)
    with pytest.raises(tf.ModelError, match=cause):
        tf.load_pipeline(files)
    assert tf.load_model(files).predict([[1, 2]]).array() == [[1, 2]]


def test_inspect_reports_a_faulty_side_file():
    assert "not valid JSON" in tf.models.inspect(echo([2], "metadata.json", "{")).problem


def test_a_path_is_refused_where_it_cannot_be_meant():
    pipeline = tf.load_pipeline(echo([2], "metadata.json", {"labels": ["sit", "stand"]}))
    with pytest.raises(ValueError, match=r"an array of shape \[2\], not a file"):
        pipeline("photo.jpg")
    with pytest.raises(TypeError, match="needs several items"):
        list(pipeline.map("photos"))


def test_labels_saved_as_metadata_win_over_a_side_file():
    artifacts = tf.io.read_artifacts(echo([2], "metadata.json", {"labels": ["old", "stale"]}))
    files = tf.io.write_artifacts(artifacts, {}, metadata={"labels": ["no", "yes"]})
    assert tf.load_pipeline(files)([1, 2]) == {"yes": 2, "no": 1}


def test_one_sigmoid_serves_two_labels():
    pipeline = tf.load_pipeline(echo([1], "metadata.json", {"labels": ["no", "yes"]}))
    assert pipeline([0.75]) == {"yes": 0.75, "no": 0.25}
