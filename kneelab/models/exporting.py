"""Write any model as one file that Keras loads without kneelab."""

import json
import textwrap
from pathlib import Path
from typing import Any

from kneelab import KneelabError
from kneelab.backend import keras
from kneelab.data import preprocessing
from kneelab.models import kinds, layers, loading, own
from kneelab.system import storage


def _plain_layer(part: dict[str, Any]) -> dict[str, Any]:
    plain = {"module": "keras.layers", "class_name": "BatchNormalization", "registered_name": None}
    return part | plain if part.get("class_name") == layers.FastBatchNorm.__name__ else part


def export(source: loading.Source, file: str | Path) -> keras.Model:
    """Write `source` to a new .keras file, and return the model as it was written.

    >>> models.export("best", "best.keras")
    """
    if (file := Path(file)).suffix != ".keras" or file.exists():
        raise KneelabError(f"Cannot write {file}. Name a .keras file that does not exist yet.")
    storage.refuse_unless_writable(file)
    model = loading.load(source)
    plain = kinds.build(json.loads(json.dumps(own.describe(model)), object_hook=_plain_layer))
    kinds.set_weights(plain, model.get_weights())
    with storage.replacing(file) as draft:
        plain.save(draft)
    return plain


def preprocessing_code() -> str:
    """`preprocessing.preprocess`, as a program that needs only OpenCV and NumPy."""
    return textwrap.dedent(
        """\
        import cv2
        import numpy as np

        def preprocess(image):  # (224, 224), uint8
            sides = (image[:, :20].mean() + image[:, -20:].mean()) / 2
            if image[40:184, 62:162].mean() < sides:
                image = 255 - image
            low, high = np.percentile(image[40:184, 40:184], [{percentile}, 100 - {percentile}])
            image = ((image - low) / max(high - low, 1) * 255).clip(0, 255).astype(np.uint8)
            return cv2.createCLAHE({clip_limit}, ({tiles}, {tiles})).apply(image)
        """
    ).format(**preprocessing.SETTINGS)
