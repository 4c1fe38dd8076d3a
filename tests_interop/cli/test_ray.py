"""The predict job on a Ray instance that the tests start on loopback."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HEAD = """
import sys, ray
context = ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=2**28)
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def in_cluster(tmp_path_factory):
    """Runs Python with the cluster's address, in a folder of pictures."""
    folder = tmp_path_factory.mktemp("ray")
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "photos").mkdir()
    for number in range(20):
        shutil.copy(ROOT / "examples" / "seven.png", folder / "photos" / f"{number}.png")
    # Without this file in its home, Ray asks the clouds' metadata servers where it is running,
    # even with usage reporting off.
    (folder / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_THREADS")} | {
        "HOME": str(folder),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps it to loopback
    }
    options = {"env": environment, "text": True, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HEAD], stdin=subprocess.PIPE, **options) as head:
        address = environment["RAY_ADDRESS"] = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")

        def run(*arguments):
            command = [sys.executable, *arguments]
            return subprocess.run(
                command, cwd=folder, stderr=subprocess.PIPE, timeout=300, **options
            )

        yield run


def test_one_option_gives_the_same_results_in_the_same_order(in_cluster):
    command = shlex.split("-m pytfjs.cli predict examples/digits photos absent.png --format jsonl")
    alone, on_ray = in_cluster(*command), in_cluster(*command, "--ray")
    assert on_ray.returncode == 1
    assert "absent.png: No such file" in on_ray.stderr
    ours, theirs = ([json.loads(line) for line in r.stdout.splitlines()] for r in (alone, on_ray))
    assert len(ours) == 20
    for record, twin in zip(ours, theirs, strict=True):
        assert (twin["file"], twin["top"][0]["label"]) == (record["file"], "seven")
        assert twin["top"][0]["score"] == pytest.approx(record["top"][0]["score"])


def test_the_manuals_lines_run_and_threads_follow_the_granted_cpus(in_cluster):
    (lines,) = re.findall(
        r"```python cluster\n(.*?)```", (ROOT / "docs/command.md").read_text(), re.S
    )
    check = """
assert [row["label"] for row in labelled.take_all()] == ["seven"] * 20
count = ray.remote(max_calls=1)(lambda: __import__("pytfjs").thread_count())
assert [ray.get(count.options(num_cpus=n).remote()) for n in (1, 2)] == [1, 2]
"""
    done = in_cluster("-c", lines + check)
    assert done.returncode == 0, done.stderr
