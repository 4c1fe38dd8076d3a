import os
import sys
from pathlib import Path

import pytest

import pytfjs as tf

sys.path.insert(0, str(Path(__file__).parent))
os.environ.setdefault("PYTFJS_SOFTWARE_GPU", "1")
GPUS = os.environ.get("PYTFJS_TEST_GPUS", "webgpu").split(",")
collect_ignore = [] if "cuda" in GPUS else ["test_cuda_exchange.py"]


def _using(name):
    before = tf.get_backend()
    tf.set_backend(name)
    yield tf.backend()
    tf.set_backend(before)


@pytest.fixture(params=GPUS)
def gpu(request):
    """Runs a test on each backend in PYTFJS_TEST_GPUS."""
    yield from _using(request.param)


@pytest.fixture
def webgpu():
    yield from _using("webgpu")


@pytest.fixture
def cuda():
    yield from _using("cuda")
