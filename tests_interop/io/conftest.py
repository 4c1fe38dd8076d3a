import json
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def in_tfjs():
    """Runs a job of tfjs_jobs.js on the real TF.js, and gives what it printed."""

    def run(job, folder):
        script = Path(__file__).with_name("tfjs_jobs.js")
        done = subprocess.run(["node", script, job, folder], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run
