"""Install the other runtimes, apart from pytfjs's environment: `python peers.py [node]`."""

import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ.get("PYTFJS_PEERS") or Path.home() / ".cache" / "pytfjs-peers")
PYTHON = FOLDER / "venv" / "bin" / "python"
ENVIRONMENT = {
    "NODE_PATH": str(FOLDER / "node_modules"),
    "ORT_DISABLE_TELEMETRY": "1",
    "TF_CPP_MIN_LOG_LEVEL": "2",
}

RUNTIMES = "numpy==2.4.6 tensorflow-cpu==2.22.1 onnxruntime==1.32.0 onnx==1.24.0 tf2onnx==1.17.0"
# Their dependencies would add telemetry, a second TensorFlow and JAX.
BARE = "openvino==2026.5.1 tf-keras==2.22.0 tensorflowjs==4.22.0 tfjs-graph-converter==1.6.3"
NODE_PACKAGES = [f"@tensorflow/{n}@4.22.0" for n in ("tfjs", "tfjs-backend-wasm", "tfjs-node")]


def converted_folder(model: str, batch: int) -> Path:
    return FOLDER / "models" / (model if batch == 1 else f"{model}-batch{batch}")


def install_python_peers() -> None:
    marker = FOLDER / "venv" / "installed"
    if not marker.exists():
        print(f"installing ONNX Runtime, OpenVINO and TensorFlow in {FOLDER}", flush=True)
        subprocess.check_call([sys.executable, "-m", "venv", marker.parent])
        subprocess.check_call([PYTHON, "-m", "pip", "install", "-q", *RUNTIMES.split()])
        subprocess.check_call([PYTHON, "-m", "pip", "install", "-q", "--no-deps", *BARE.split()])
        marker.touch()


def install_node_packages() -> None:
    if not (FOLDER / "node_modules" / "@tensorflow" / "tfjs-node").exists():
        print(f"installing TF.js in {FOLDER}", flush=True)
        flags = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--loglevel=error"]
        subprocess.check_call(["npm", "install", "--prefix", FOLDER, *flags, *NODE_PACKAGES])


def install_tfjs_node() -> None:
    """Build its addon against the TensorFlow wheel, which is newer and faster than its own."""
    package = FOLDER / "node_modules" / "@tensorflow" / "tfjs-node"
    addon = package / "lib" / "napi-v8" / "tfjs_binding.node"
    if addon.exists():
        return
    install_python_peers()
    install_node_packages()
    (library,) = FOLDER.glob("venv/lib/python*/site-packages/tensorflow")
    node = Path(subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip())
    addon.parent.mkdir(parents=True, exist_ok=True)
    subprocess.check_call(
        [
            *("g++", "-O2", "-std=c++17", "-shared", "-fPIC", "-o", addon),
            *("-DNAPI_VERSION=8", "-DNODE_GYP_MODULE_NAME=tfjs_binding"),
            *(f"-I{node.parents[1] / 'include' / 'node'}", f"-I{library / 'include'}"),
            *package.glob("binding/*.cc"),
            *(f"-L{library}", f"-Wl,-rpath,{library}"),
            *("-l:libtensorflow_cc.so.2", "-l:libtensorflow_framework.so.2"),
        ]
    )


if __name__ == "__main__":
    install_node_packages() if sys.argv[1:] == ["node"] else install_tfjs_node()
