"""The model card's rules for slowing down and stopping (lesson 05).

They are functions of the history alone, so a resumed run decides as an unbroken one would.
"""

from collections.abc import Sequence

import numpy as np


def halvings(losses: Sequence[float], patience: int = 4) -> int:
    """How often the rate has been halved: once for every `patience` epochs with no better loss."""
    best, waited, count = np.inf, 0, 0
    for loss in losses:
        best, waited = (loss, 0) if loss < best else (best, waited + 1)
        if waited == patience:
            count, waited = count + 1, 0
    return count


def should_stop(scores: Sequence[float], patience: int = 12) -> bool:
    """Whether `patience` epochs have passed since the best score."""
    return len(scores) > 0 and len(scores) - 1 - int(np.argmax(scores)) >= patience
