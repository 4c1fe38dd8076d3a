"""Writes a SavedModel, in a process of its own since it imports TensorFlow."""

import sys

if __name__ == "__main__":
    import tensorflow as tf

    class Model(tf.Module):
        def __init__(self):
            self.weights = tf.Variable([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
            entries = tf.lookup.KeyValueTensorInitializer(
                ["cat", "dog"], tf.constant([1, 2], tf.int64)
            )
            self.table = tf.lookup.StaticHashTable(entries, -1)

        @tf.function(input_signature=[tf.TensorSpec([None, 2], name="x")])
        def dense(self, x):
            return {"y": x @ self.weights}

        @tf.function(
            input_signature=[
                tf.TensorSpec([None], tf.string, name="words"),
                tf.TensorSpec([], tf.int64, name="offset"),
            ]
        )
        def lookup(self, words, offset):
            return {"ids": self.table.lookup(words) + offset, "loud": tf.strings.upper(words)}

        @tf.function(input_signature=[tf.TensorSpec(None, tf.uint8, name="row")])
        def pick(self, row):
            return {"y": tf.cast(tf.gather(self.weights, tf.cast(row, tf.int32)), tf.float64)}

    model = Model()
    signatures = {"serving_default": model.dense, "lookup": model.lookup, "pick": model.pick}
    tf.saved_model.save(model, sys.argv[1], signatures)
