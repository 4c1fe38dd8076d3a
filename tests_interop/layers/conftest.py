import json
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def predictions_of_tfjs(tmp_path_factory):
    """Saves pairs of a model and an input. Gives each one's outputs in TF.js, or its error."""

    def predict(pairs):
        folder = tmp_path_factory.mktemp("models")
        for number, (model, x) in enumerate(pairs):
            model.save(folder / str(number))
            (folder / str(number) / "input.json").write_text(json.dumps(x.tolist()))
        script = Path(__file__).with_name("predict.js")
        done = subprocess.run(["node", script, folder], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        results = json.loads(done.stdout.splitlines()[-1])
        return [results[str(number)] for number in range(len(pairs))]

    return predict
