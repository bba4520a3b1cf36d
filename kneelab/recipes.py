"""The table of training recipes: everything that a run needs, apart from data and a seed."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """The defaults are the model card's."""

    name: str
    network: dict[str, Any]  # for `models.build`
    epochs: int = 80
    batch_size: int = 32
    optimizer: str = "adam"  # or "adamw", or "muon"
    learning_rate: float = 1e-3
    weight_decay: float = 0
    # "plateau" halves the rate, stops early and keeps the best epoch. "cosine" keeps the last.
    schedule: str = "plateau"
    augmentation: float = 1  # strength; 0 is none
    raw: bool = False  # skip preprocessing
    neighbour_share: float = 0  # of each label, given to each neighbouring grade
    class_weight_power: float = 0  # 1 is inverse frequency, 0.5 its square root
    balanced_sampling: bool = False
    train_knees: int | None = None  # train on only the first so many


def _plain(width: int, rows: int, shrink: int) -> dict[str, Any]:
    return {"kind": "plain", "width": width, "rows": rows, "shrink": shrink}


_classroom = Recipe(
    "classroom",
    {
        "kind": "mirrored",
        "rows": 80,
        "columns": 208,
        "stem": [16, 5, 2],
        "stages": [[32, 0], [64, 1], [96, 1], [128, 0]],
    },
    epochs=18,
    optimizer="muon",
    learning_rate=3e-3,
    weight_decay=0.05,
    schedule="cosine",
    augmentation=0.7,
    neighbour_share=0.1,
)

RECIPES = {
    recipe.name: recipe
    for recipe in [
        # As published. These want a GPU.
        Recipe("narrow-224", _plain(32, rows=224, shrink=1)),
        Recipe("wide-224", _plain(48, rows=224, shrink=1)),
        # As shipped: a 64×112 view, with a seventh of the pixels.
        Recipe("narrow", _plain(32, rows=128, shrink=2), epochs=40),
        Recipe("wide", _plain(48, rows=128, shrink=2), epochs=40),
        # Short enough to watch in a lesson.
        Recipe("narrow-quick", _plain(32, rows=96, shrink=4), epochs=5, train_knees=640),
        Recipe("wide-quick", _plain(48, rows=96, shrink=4), epochs=4, train_knees=640),
        _classroom,
        # Ablations: the classroom recipe with one thing changed.
        replace(_classroom, name="no-augmentation", augmentation=0),
        replace(_classroom, name="raw-images", raw=True),
        replace(_classroom, name="inverse-weights", class_weight_power=1),
        replace(_classroom, name="sqrt-weights", class_weight_power=0.5),
        replace(_classroom, name="balanced-sampling", balanced_sampling=True),
        replace(_classroom, name="coral", network=_classroom.network | {"ordinal": True}),
        replace(_classroom, name="adamw", optimizer="adamw"),
        replace(_classroom, name="hard-labels", neighbour_share=0),
    ]
}
