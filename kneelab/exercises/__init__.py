"""The lessons' exercises. A lesson calls `check` on the learner's function."""

import html

from IPython.display import display

from kneelab import KneelabError
from kneelab.exercises import on_data, on_decisions, on_heatmaps, on_networks, on_papers
from kneelab.exercises.marking import CORRECT, UNTOUCHED, Answer, Exercise

ALL = {
    name: value
    for module in (on_data, on_networks, on_decisions, on_heatmaps, on_papers)
    for name, value in vars(module).items()
    if isinstance(value, Exercise)
}


def check(answer: Answer) -> None:
    """Mark a function by its name, and offer a folded hint and solution."""
    name = getattr(answer, "__name__", None)
    if name not in ALL:
        raise KneelabError("Pass the function itself, under the name that the lesson gave it.")
    exercise = ALL[name]
    verdict = exercise.mark(answer)
    colour = {CORRECT: "#009e73", UNTOUCHED: "#999999"}.get(verdict, "#d55e00")
    page = (
        f'<div style="border-left: 4px solid {colour}; padding-left: 0.8em">'
        f"<p>{html.escape(verdict)}</p>"
        f"<details><summary>Hint</summary>{html.escape(exercise.hint)}</details>"
        "<details><summary>Solution</summary>"
        f"<pre>{html.escape(exercise.solution_source())}</pre></details></div>"
    )
    display({"text/html": page, "text/plain": verdict}, raw=True)
