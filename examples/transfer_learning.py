"""Teach a picture model new classes, from a folder that has a subfolder of pictures for each.

    python examples/transfer_learning.py BASE pictures/ trained/
    pytfjs predict trained/ photo.jpg

BASE is any TF.js model of pictures, such as a MobileNet. A new head learns on its features first,
and then the whole model is tuned gently. TF.js loads the result.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import pytfjs as tf

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".webp"}


def read_folder(folder, shape):
    """The classes' names, and the pictures with their classes' numbers in a random order."""
    paths = sorted(
        path
        for path in folder.glob("*/*")
        if path.suffix.lower() in SUFFIXES and "." not in (path.name[0], path.parent.name[0])
    )
    names, labels = np.unique([path.parent.name for path in paths], return_inverse=True)
    if len(names) < 2:
        raise SystemExit(f"{folder} needs at least two subfolders with pictures in them")
    order = np.random.default_rng(0).permutation(len(paths))
    with ThreadPoolExecutor() as pool:
        pictures = pool.map(lambda i: tf.io.read_picture(paths[i], shape[:2], shape[2]), order)
        return names.tolist(), np.stack(list(pictures)), labels[order]


def with_new_head(base, features, classes):
    """The model, and the weights that it has from the base."""
    head = tf.sequential([tf.layers.flatten(), tf.layers.dense(classes, activation="softmax")])
    if isinstance(base, tf.GraphModel):
        if features is None:
            raise SystemExit("a graph model needs --features: see its `nodes` for the names")
        model = base.fine_tune("*", outputs=features, head=head)
        return model, list(model.weights.values())
    last = [layer for layer in base.layers if layer.weights][-1]
    end = base.get_layer(features).get_output_at(-1) if features else last.get_input_at(-1)
    body = tf.model(inputs=base.input, outputs=end)
    for layer in body.layers:
        # A few pictures would spoil the statistics that a batch normalisation has gathered.
        layer.trainable = not isinstance(layer, tf.layers.BatchNormalization)
    return tf.model(inputs=base.input, outputs=head(end)), body.trainable_weights


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("base")
    parser.add_argument("pictures", type=Path)
    parser.add_argument("target")
    parser.add_argument("--features", help="the layer or node that the new head reads")
    parser.add_argument("--value-range", nargs=2, type=float, help="what 0 and 255 become")
    parser.add_argument("--epochs", type=int, default=10, help="for each of the two stages")
    args = parser.parse_args()

    base = tf.load_model(args.base)
    value_range = args.value_range or tf.load_pipeline(args.base).recipe.value_range
    if value_range is None:
        raise SystemExit("the model does not say which pixel values it wants: give --value-range")
    low, high = value_range
    names, pictures, labels = read_folder(args.pictures, base.inputs[0].shape[1:])
    x = low + pictures * np.float32((high - low) / 255)
    model, borrowed = with_new_head(base, args.features, len(names))

    for is_whole, rate in ((False, 1e-3), (True, 1e-5)):
        for weight in borrowed:
            weight.trainable = is_whole
        model.compile(tf.train.adam(rate), "sparse_categorical_crossentropy", metrics="accuracy")
        stop = tf.callbacks.early_stopping(patience=3, restore_best_weights=True)
        model.fit(x, labels, batch_size=8, epochs=args.epochs, validation_split=0.2, callbacks=stop)
    print("saved", model.save(args.target, metadata={"labels": names, "valueRange": [low, high]}))


if __name__ == "__main__":
    main()
