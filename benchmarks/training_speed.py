"""Images a second in training steps, with and without the package's two savings."""

import time
from unittest import mock

import numpy as np

from kneelab import backend, layers, models
from kneelab.backend import keras
from kneelab.recipes import RECIPES

SECONDS = 3


def images_a_second(name: str, fused: bool, policy: str) -> float:
    norm = layers.FastBatchNorm if fused else keras.layers.BatchNormalization
    with backend.precision(policy), mock.patch.object(layers, "FastBatchNorm", norm):
        model = models.build(RECIPES[name].network)
    model.compile("adam", "sparse_categorical_crossentropy")
    rng = np.random.default_rng(0)
    batch = rng.integers(256, size=(32, 224, 224, 1), dtype=np.uint8), rng.integers(5, size=32)
    model.train_on_batch(*batch)  # the first step builds the graph
    steps, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < SECONDS:
        model.train_on_batch(*batch)
        steps += 1
    return 32 * steps / elapsed


if __name__ == "__main__":
    fastest = backend.fastest_precision()
    settings = [(False, "float32"), (True, "float32"), (True, fastest)]
    print(f"| Network | Keras as it comes | Fused BatchNorm | And {fastest} |\n|---|---|---|---|")
    for name in ("narrow-224", "narrow", "classroom"):
        rates = [f"{images_a_second(name, *setting):.0f}" for setting in settings]
        print(f"| `{name}` | {' | '.join(rates)} |", flush=True)
