import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pytfjs as tf

SCRIPT = Path(__file__).with_name("run_graphs.js")


def described(value):
    tensor = tf.tensor(value)
    values = np.ravel(np.array(tensor.array(), object)).tolist()
    listed = list(map(str, values)) if tensor.dtype == "float32" else values
    return {"shape": tensor.shape, "dtype": tensor.dtype, "values": listed}


class Outcomes:
    """What TF.js makes of some saved models. One Node process runs them all."""

    def __init__(self, calls_by_folder):
        for folder, calls in calls_by_folder.items():
            listed = [[described(x) for x in call] for call in calls]
            (folder / "inputs.json").write_text(json.dumps(listed))
        subprocess.run(["node", SCRIPT, *calls_by_folder], check=True)

    def assert_equal(self, folder, results_of_calls):
        outcome = json.loads((folder / "outputs.json").read_text())
        assert isinstance(outcome, list), outcome
        for theirs, ours in zip(outcome, results_of_calls, strict=True):
            tensors = ours.values() if isinstance(ours, dict) else ours
            for their, our in zip(
                theirs, [ours] if isinstance(ours, tf.Tensor) else tensors, strict=True
            ):
                assert (tuple(their["shape"]), their["dtype"]) == (our.shape, our.dtype)
                if our.dtype == "string":
                    assert their["values"] == [text.decode() for text in our.data()]
                else:
                    expected = np.array(their["values"], float)
                    np.testing.assert_allclose(our.data(), expected, rtol=1e-4, atol=1e-5)


@pytest.fixture(scope="session")
def run_in_tfjs():
    return Outcomes
