"""Time `pytfjs predict` on a folder of JPEGs, beside decoding alone and inference alone.

All three use every core, after a run that has compiled. The command's time has all of its work in
it but the start of Python: loading the model, listing the folder, and writing a CSV file.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import catalog
import numpy as np
from PIL import Image

import pytfjs as tf
from pytfjs.cli import main as command

CLASSIFIERS = ("mobilenet_v2", "mobilenet_v2_mid", "inception_v3")


def write_photos(folder: Path, count: int, width: int, height: int) -> list[Path]:
    random = np.random.default_rng(0)
    shapes = Image.fromarray(random.integers(256, size=(height // 20, width // 20, 3), dtype="u1"))
    grainy = np.asarray(shapes.resize((width, height))) + random.normal(0, 6, (height, width, 3))
    paths = [folder / f"{number}.jpg" for number in range(count)]
    Image.fromarray(grainy.clip(0, 255).astype("u1")).save(paths[0], quality=90)
    for path in paths[1:]:
        shutil.copy(paths[0], path)
    return paths


def best_seconds(cases: dict, rounds: int) -> dict[str, float]:
    times = {name: [] for name in cases}
    for _ in range(rounds):
        for name, case in cases.items():
            start = time.perf_counter()
            case()
            times[name].append(time.perf_counter() - start)
    return {name: min(values) for name, values in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=CLASSIFIERS, default=CLASSIFIERS[0])
    parser.add_argument("--photos", type=int, default=2000)
    parser.add_argument("--size", type=int, nargs=2, default=[1280, 960], metavar=("W", "H"))
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    entry = catalog.MODELS[args.model]
    catalog.fetch([entry])
    model, x = tf.load_model(entry.path), entry.make_input(1)
    model.predict(x)

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(tf.thread_count()) as pool:
        paths = write_photos(Path(folder), args.photos, *args.size)

        def decode() -> None:
            list(pool.map(lambda path: tf.io.read_picture(path, x.shape[1:3]).shape, paths))

        def infer() -> None:
            for _ in paths:
                model.predict(x)

        def predict(*inputs: object) -> None:
            options = ["--range", *entry.value_range, "-k", 3, "-o", Path(folder, "labels.csv")]
            command([*map(str, ["predict", entry.path, *inputs, *options])], standalone_mode=False)

        help_command = [sys.executable, "-m", "pytfjs.cli", "--help"]
        predict(paths[0])
        seconds = best_seconds(
            {
                "decoding alone": decode,
                "inference alone": infer,
                "pytfjs predict": lambda: predict(folder),
                "  on one photo": lambda: predict(paths[0]),
                "pytfjs --help": lambda: subprocess.check_output(help_command),
            },
            args.rounds,
        )
    print(f"{args.model}, {args.photos} JPEGs of {args.size}, {tf.thread_count()} threads")
    for name, value in seconds.items():
        print(f"  {name:18}{value:7.2f} s")
    floor = seconds["decoding alone"] + seconds["inference alone"]
    print(f"predict / (decoding + inference): {seconds['pytfjs predict'] / floor:.2f}")


if __name__ == "__main__":
    main()
