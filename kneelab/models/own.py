"""A Keras model of your own: what it must look like, and how a run describes it."""

import json
from itertools import count
from typing import Any

import numpy as np

from kneelab import KneelabError
from kneelab.backend import keras
from kneelab.knees import N_GRADES, SIZE
from kneelab.models import kinds, layers

EXPECTED = (
    f"It must take images of shape ({SIZE}, {SIZE}, 1), with grey levels from 0 to 255, and give "
    f"{N_GRADES} numbers for each, or 2 for two classes. End it with Dense({N_GRADES}, "
    'activation="softmax"), or with no activation.'
)
NOT_PLAIN = (
    "Loading never runs code from a file, so a model must be made of Keras's own layers and "
    "keras.ops, with no Lambda layer or class of your own."
)


def _answers(model: keras.Model, shape: tuple[int, ...]) -> Any:
    noise = np.random.default_rng(0).uniform(0, 255, (2, *shape)).astype("float32")
    return model(noise, training=False)


def _are_probabilities(answers: Any) -> bool:
    rows = keras.ops.convert_to_numpy(keras.ops.cast(answers, "float32"))
    return bool(rows.min() >= -1e-6 and np.allclose(rows.sum(axis=-1), 1, atol=0.02))


def ends_in_logits(model: keras.Model) -> bool:
    """Found by asking it, since there are many ways to end in a softmax."""
    shape = tuple(side or SIZE for side in getattr(model, "input_shape", (0, 0, 0, 1))[1:])
    return not _are_probabilities(_answers(model, shape))


def as_classifier(model: keras.Model) -> keras.Model:
    """`model`, or the same with a softmax added if it ends in logits. Others get a message."""
    try:
        answers = _answers(model, (SIZE, SIZE, 1))
    except Exception as error:  # each layer has its own way to refuse a shape
        takes = getattr(model, "input_shape", "something else")
        raise KneelabError(f"This model takes {takes}. {EXPECTED}") from error
    if getattr(answers, "shape", None) not in [(2, N_GRADES), (2, 2)]:
        shapes = [tuple(part.shape[1:]) for part in keras.tree.flatten(answers)]
        raise KneelabError(f"This model gives {', '.join(map(str, shapes))}. {EXPECTED}")
    probabilities = _are_probabilities(answers)
    if probabilities and isinstance(model, keras.Function | keras.Sequential):
        return model
    ending = getattr(layers.all_of(model)[-1], "activation", keras.activations.linear).__name__
    if not probabilities and ending not in ("linear", "log_softmax"):
        raise KneelabError(f"This model ends in a {ending}. {EXPECTED}")
    image = keras.Input((SIZE, SIZE, 1))
    last = keras.layers.Activation("linear" if probabilities else "softmax", dtype="float32")
    return keras.Model(image, last(model(image)), name=f"softmax_of_{model.name}")


def describe(model: keras.Model) -> kinds.Description:
    """A recipe's `network`, from which `kinds.build` makes the same layers."""
    try:
        config = json.loads(model.to_json(), object_hook=_without_training_settings)
        kinds.build(network := {"kind": "keras", "config": config})
    except (TypeError, ValueError, NotImplementedError) as error:
        raise KneelabError(f"This model cannot be stored. {NOT_PLAIN}") from error
    return network


def _without_training_settings(part: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in part.items() if key != "compile_config"}


def structure(network: kinds.Description) -> str:
    """A description less what Keras numbers anew, such as conv2d_7, each time that a cell runs."""
    numbers, names = count(), dict[str, int]()

    def renumbered(part: dict[str, Any]) -> dict[str, Any]:
        if "name" in part:
            part["name"] = names.setdefault(part["name"], next(numbers))
        return {key: value for key, value in part.items() if key != "shared_object_id"}

    text = json.dumps(json.loads(json.dumps(network), object_hook=renumbered), sort_keys=True)
    for name, number in names.items():
        text = text.replace(f'["{name}", ', f"[{number}, ")  # where one layer refers to another
    return text
