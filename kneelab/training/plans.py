"""From what was asked for to a checked plan: the full recipe, and the weights to start from."""

import inspect
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import numpy as np
import pydantic

from kneelab import KneelabError, data, runs
from kneelab.backend import keras
from kneelab.knees import N_GRADES, Knees
from kneelab.models import kinds, loading, own
from kneelab.recipes import FOR_YOUR_OWN, Recipe
from kneelab.training.batches import Examples

Kinds = Mapping[str, kinds.Kind]
ABOUT_GRADES = ("augmentation", "neighbour_share", "class_weight_power", "balanced_sampling")


class Plan(NamedTuple):
    recipe: Recipe
    known: Kinds
    weights: Sequence[np.ndarray] = ()  # to start from
    origins: Sequence[Path] = ()  # the runs that those weights came from

    @property
    def kind(self) -> kinds.Kind:
        return self.known[self.recipe.kind]

    def prior(self, examples: Examples) -> np.ndarray:
        """How common the trained network will take each grade to be."""
        if self.recipe.keep_prior:
            return runs.read(self.origins[0]).learned_prior()
        return data.prior(examples.grades, examples.n_grades)


def _refuse_wrong(given: dict[str, Any], types: dict[str, Any], others: Sequence[str]) -> None:
    for name, value in given.items():
        if name not in types:
            choices = [*types, *others]
            meant = get_close_matches(name, choices, 1)
            advice = f"Did you mean {meant[0]}?" if meant else f"There are: {', '.join(choices)}."
            raise KneelabError(f"This recipe has no setting called {name!r}. {advice}")
        try:
            plain = value.item() if isinstance(value, np.generic) else value
            pydantic.TypeAdapter(types[name]).validate_python(plain, strict=True)
        except pydantic.ValidationError as error:
            reason = error.errors()[0]["msg"].replace("Input", "It")
            raise KneelabError(f"{name} cannot be {value!r}. {reason}.") from None


def check(recipe: Recipe, known: Kinds = kinds.KINDS) -> None:
    """Refuse a setting that is misspelt, out of range, or would have no effect."""
    ours = [setting.name for setting in fields(recipe)][2:]
    _refuse_wrong(vars(recipe), get_type_hints(Recipe, include_extras=True), [])
    if recipe.keep_prior and (
        not recipe.start or recipe.class_weight_power or recipe.balanced_sampling
    ):
        raise KneelabError(
            "keep_prior needs a start, and takes the place of class weights and balanced sampling."
            " Set it to false."
        )
    if recipe.start:
        if recipe.kind or recipe.imagenet:
            raise KneelabError("start brings its own network and weights. Use it with fine-tune.")
        _refuse_wrong(recipe.network, {}, ours)
        return
    kind = kinds.kind_of(recipe.network, known)
    parameters = inspect.signature(kind.build).parameters.values()
    _refuse_wrong(kinds.settings(recipe.network), {p.name: p.annotation for p in parameters}, ours)
    if kind.views:
        plain = Recipe("", {})
        idle = [name for name in ABOUT_GRADES if getattr(recipe, name) != getattr(plain, name)]
        if idle or recipe.schedule == "plateau":
            setting = idle[0] if idle else "the plateau schedule"
            raise KneelabError(f"{recipe.name} gives no grades, so {setting} does not apply.")
    elif recipe.augmentation and recipe.augmentation_style not in kind.styles:
        raise KneelabError(f"For these images, augmentation_style is {' or '.join(kind.styles)}.")


def _as_compiled(model: keras.Model) -> dict[str, Any]:
    if not (optimizer := getattr(model, "optimizer", None)):
        return {}
    name, decay = type(optimizer).__name__.lower(), optimizer.weight_decay or 0
    return {
        "optimizer": name,
        "learning_rate": float(optimizer.learning_rate),
        "weight_decay": decay,
    }


def _starting_from(source: loading.Source, recipe: Recipe) -> Plan:
    members = loading.members(source)
    whole = loading.combined(members)  # refuses members that do not go together
    parts = [member.description or own.describe(member.network) for member in members]
    network = parts[0] if len(parts) == 1 else {"kind": "average", "members": parts}
    weights = [array for member in members for array in member.network.get_weights()]
    origins = [folder for member in members for folder in member.origins]
    if unfinished := [folder for folder in origins if not runs.read(folder).finished]:
        raise KneelabError(
            f"{unfinished[0]} has not finished training, so nothing can start from it."
        )
    recipe = replace(recipe, network=network, raw=loading.Member(whole).raw)
    return Plan(recipe, kinds.KINDS, weights, origins)


def make(what: Recipe | keras.Model, examples: Examples, settings: dict[str, Any]) -> Plan:
    known = kinds.KINDS if isinstance(examples, Knees) else examples.kinds
    if isinstance(what, keras.Model):
        plan = _starting_from(what, FOR_YOUR_OWN)
        raw = plan.recipe.raw and examples.raw
        recipe = plan.recipe.changed(**_as_compiled(what) | {"raw": raw} | settings)
        check(recipe, known)
    elif isinstance(what, Recipe):
        check(recipe := what.changed(**settings), known)
        plan = _starting_from(recipe.start, recipe) if recipe.start else Plan(recipe, known)
        recipe = plan.recipe
    else:
        raise KneelabError('Give a recipe, such as RECIPES["classroom"], or a Keras model.')
    if isinstance(examples, Knees) and examples.n_grades != N_GRADES and recipe.kind != "keras":
        recipe = recipe.changed(n_grades=examples.n_grades)
    if [len(runs.read(origin).prior) for origin in plan.origins[:1]] != [examples.n_grades]:
        recipe = recipe.changed(keep_prior=False)  # there is none to keep, on this scale
    kinds.kind_of(recipe.network, known)
    stored = json.loads(json.dumps(asdict(recipe), default=lambda number: number.item()))
    return plan._replace(recipe=Recipe(**stored))  # as it will read back
