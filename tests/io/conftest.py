import json

import pytest


@pytest.fixture
def write_model(tmp_path):
    """Writes a model by hand, so that the reader is not tested against our own writer."""

    def write(specs, shards, folder=tmp_path, name="model.json", **fields):
        if isinstance(shards, bytes):
            shards = {"weights.bin": shards}
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in shards.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(content)
        document = {
            "modelTopology": {"node": []},
            "weightsManifest": [{"paths": list(shards), "weights": specs}],
            **fields,
        }
        (folder / name).write_text(json.dumps(document))
        return folder / name

    return write
