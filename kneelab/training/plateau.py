"""Rules for slowing down and stopping when the validation scores stall (lesson 05).

They are functions of the history alone, so a resumed run decides as an unbroken one would.
"""

from collections.abc import Sequence

import numpy as np

LOWEST_RATE = 1e-6


def halvings(losses: Sequence[float], patience: int = 4) -> int:
    """How often the rate has been cut: once for every `patience` epochs with no better loss."""
    best, waited, count = np.inf, 0, 0
    for loss in losses:
        best, waited = (loss, 0) if loss < best else (best, waited + 1)
        if waited == patience:
            count, waited = count + 1, 0
    return count


def should_stop(scores: Sequence[float], patience: int = 12) -> bool:
    """Whether `patience` epochs have passed since the best score."""
    return len(scores) > 0 and len(scores) - 1 - int(np.argmax(scores)) >= patience


def by_score(rate: float, history: Sequence[dict[str, float]]) -> tuple[float, int, bool]:
    """The next rate, the epoch to keep (from 1), and whether to stop: the model card's rules."""
    scores = [epoch["val_balanced_accuracy"] for epoch in history]
    cuts = halvings([epoch["val_loss"] for epoch in history])
    return rate / 2**cuts, int(np.argmax(scores)) + 1, should_stop(scores)


def by_loss(rate: float, history: Sequence[dict[str, float]]) -> tuple[float, int, bool]:
    """The same, by the Cleanlab paper's rules. It stops on a plateau at the lowest rate."""
    losses = [epoch["val_loss"] for epoch in history]
    cuts = halvings(losses, patience=3)
    stop = rate * 0.2 ** (cuts - 1) <= LOWEST_RATE
    return (
        max(rate * 0.2**cuts, LOWEST_RATE),
        int(np.argmin(np.nan_to_num(losses, nan=np.inf))) + 1,
        stop,
    )


def steady(rate: float, history: Sequence[dict[str, float]]) -> tuple[float, int, bool]:
    """The same, by the cartilage paper's rules: one rate, until the loss stops getting better."""
    scores = -np.nan_to_num([epoch["val_loss"] for epoch in history], nan=np.inf)
    return rate, int(np.argmax(scores)) + 1, should_stop(scores.tolist(), patience=8)


RULES = {"plateau": by_score, "loss plateau": by_loss, "steady": steady}
