"""A recipe's optimizer, and the callbacks that cut its rate, stop it and choose its epoch."""

from functools import partial

from kneelab.backend import keras
from kneelab.recipes import Recipe
from kneelab.training.muon import ConvMuon


class _CutThenStop(keras.callbacks.ReduceLROnPlateau):
    """Stops at a plateau that comes when the rate can be cut no further."""

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        super().on_epoch_end(epoch, logs)
        self.model.stop_training |= self.wait >= self.patience


def callbacks(recipe: Recipe) -> list[keras.callbacks.Callback]:
    def keep_best(monitor: str, mode: str, patience: int) -> keras.callbacks.EarlyStopping:
        return keras.callbacks.EarlyStopping(
            monitor, mode=mode, patience=patience, restore_best_weights=True
        )

    return {
        "plateau": [  # the published pair's
            keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=4, min_delta=0, min_lr=1e-5),
            keep_best("val_balanced_accuracy", "max", 12),
        ],
        "loss plateau": [  # the Cleanlab paper's
            _CutThenStop(factor=0.2, patience=3, min_delta=0, min_lr=1e-6),
            keep_best("val_loss", "min", recipe.epochs),
        ],
        "steady": [keep_best("val_loss", "min", 8)],  # the cartilage paper's
        "cosine": [],
        "constant": [],
    }[recipe.schedule]


def optimizer(recipe: Recipe, steps: int, compute_dtype: str) -> keras.Optimizer:
    rate = recipe.learning_rate
    if recipe.schedule == "cosine":
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, steps - steps // 10, warmup_target=rate, warmup_steps=steps // 10
        )
    if recipe.optimizer == "muon":
        return ConvMuon(compute_dtype, learning_rate=rate, weight_decay=recipe.weight_decay)
    kinds = {
        "sgd": partial(keras.optimizers.SGD, momentum=0.9),
        "rmsprop": keras.optimizers.RMSprop,
    }
    # Adam with weight decay is AdamW.
    kind = kinds.get(recipe.optimizer, keras.optimizers.Adam)
    return kind(rate, weight_decay=recipe.weight_decay or None)
