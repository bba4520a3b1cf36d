"""How an exercise is defined, and how an answer is marked against it."""

import ast
import copy
import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Answer = Callable[..., Any]
UNTOUCHED = "Not tried yet. Replace the three dots with your code, and run the cell again."
CORRECT = "Correct."


@dataclass(frozen=True)
class Exercise:
    solution: Answer
    hint: str
    cases: Sequence[tuple[Any, ...]]
    mistakes: Mapping[str, Answer]  # what to say, and a function that makes that mistake

    def solution_source(self) -> str:
        """The solution as a learner would type it: no decorator, and no annotations."""
        lines = textwrap.dedent(inspect.getsource(self.solution)).splitlines()
        function = ast.parse("\n".join(lines)).body[0]
        assert isinstance(function, ast.FunctionDef)
        arguments = ", ".join(argument.arg for argument in function.args.args)
        body = lines[function.body[0].lineno - 1 :]
        return "\n".join([f"def {function.name}({arguments}):", *body])

    def _results(self, answer: Answer) -> list[Any]:
        return [answer(*copy.deepcopy(case)) for case in self.cases]

    def mark(self, answer: Answer) -> str:
        try:
            given = self._results(answer)
        except Exception as error:  # whatever a learner's code raises is feedback, not a crash
            return f"Your function raised {type(error).__name__}: {error}"
        if all(result is ... for result in given):
            return UNTOUCHED
        if any(result is None for result in given):
            return "Not yet. Your function gives back nothing: is `return` missing?"
        expected = self._results(self.solution)
        if all(map(_same, given, expected)):
            return CORRECT
        for message, mistake in self.mistakes.items():
            if all(map(_same, given, self._results(mistake))):
                return f"Not yet. {message}"
        case, got, wanted = next(
            row for row in zip(self.cases, given, expected, strict=True) if not _same(*row[1:])
        )
        arguments = ", ".join(map(str, case))
        return (
            f"Not yet. Given {arguments}, your function returns {got}. It should return {wanted}."
        )


def _same(given: Any, expected: Any) -> bool:
    if isinstance(expected, str):
        return isinstance(given, str) and given == expected
    try:
        return np.shape(given) == np.shape(expected) and np.allclose(given, expected)
    except (TypeError, ValueError):
        return False


def exercise(
    hint: str, cases: Sequence[tuple[Any, ...]], mistakes: Mapping[str, Answer]
) -> Callable[[Answer], Exercise]:
    """Turn the solution below it into an exercise of the same name."""
    return lambda solution: Exercise(solution, hint, cases, mistakes)
