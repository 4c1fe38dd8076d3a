from pathlib import Path

import numpy as np
from click.testing import CliRunner

from pytfjs.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
DIGITS, SEVEN = EXAMPLES / "digits", EXAMPLES / "seven.png"


def pytfjs(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_the_demo_reads_its_picture_as_seven():
    result = pytfjs("predict", DIGITS, SEVEN, "-k", 1)
    assert result.exit_code == 0
    assert result.stdout.split()[-2] == "seven"


def test_an_array_of_the_wrong_shape_is_named_and_the_rest_go_on(tmp_path):
    np.save(tmp_path / "small.npy", np.zeros((5, 5, 1), np.float32))
    result = pytfjs("predict", DIGITS, tmp_path / "small.npy", SEVEN)
    assert result.exit_code == 1
    assert "small.npy" in result.stderr
    assert "seven.png" in result.stdout


def test_a_missing_model_is_named_without_a_traceback(tmp_path):
    result = pytfjs("predict", tmp_path / "absent.json", SEVEN)
    assert result.exit_code == 1
    assert "absent.json" in result.stderr
