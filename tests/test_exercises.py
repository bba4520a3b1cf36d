import numpy as np
import pytest

from kneelab import exercises
from kneelab.exercises.marking import CORRECT, UNTOUCHED

each_exercise = pytest.mark.parametrize("name", exercises.ALL)


@each_exercise
def test_solution_passes_as_it_is_shown(name):
    exercise, typed = exercises.ALL[name], {"np": np}
    exec(exercise.solution_source(), typed)
    assert exercise.mark(typed[name]) == CORRECT


@each_exercise
def test_each_likely_mistake_gets_its_own_message(name):
    exercise = exercises.ALL[name]
    assert exercise.mistakes
    for message, mistake in exercise.mistakes.items():
        assert exercise.mark(mistake) == f"Not yet. {message}"


@each_exercise
def test_other_answers(name):
    mark = exercises.ALL[name].mark
    assert mark(lambda *_: ...) == UNTOUCHED
    assert "return" in mark(lambda *_: None)
    assert "ZeroDivisionError" in mark(lambda *_: 1 / 0)
    assert "It should return" in mark(lambda *_: "nonsense")
    assert "It should return" in mark(lambda *_: -123)


def test_learners_text_stays_text(monkeypatch):
    shown = []
    monkeypatch.setattr(exercises, "display", lambda bundle, raw: shown.append(bundle))

    def patient_of(file_name):
        return "<img src=x>"

    exercises.check(patient_of)
    assert "&lt;img src=x&gt;" in shown[0]["text/html"]
