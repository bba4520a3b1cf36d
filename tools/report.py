"""Write the tables in README.md and docs/results.md from the shipped results.

With --check, change nothing, and fail if they are out of date.
"""

import re
import sys
from pathlib import Path

import pandas as pd

from kneelab import intervals, metrics, pipelines, results

ROOT = Path(__file__).parent.parent
# The model card's own figures, on the same test split.
CARD = {
    "rule": "prior-adjusted",
    "accuracy": "0.542",
    "balanced accuracy": "0.644 (0.621–0.666)",
    "macro F1": "0.604",
    "QWK": "0.753 (0.730–0.775)",
    "MAE": "not given",
}


def markdown(table: pd.DataFrame, corner: str) -> str:
    cells = table.map(lambda value: f"{value:.3f}" if isinstance(value, float) else str(value))
    rows = [[corner, *table.columns], ["---"] * (table.shape[1] + 1), *cells.itertuples()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def on_test(names: list[str]) -> pd.DataFrame:
    knees, rows = results.knees("test"), {"The model card's pair": CARD}
    for name in names:
        table = intervals.interval(knees.grade, results.grades(name, "test"), knees.patient)
        cells = {s: f"{mid:.3f} ({low:.3f}–{high:.3f})" for s, mid, low, high in table.itertuples()}
        rows[f"`{name}`"] = {"rule": results.pipeline(name).rule} | cells
    return pd.DataFrame(rows).T


def on_validation() -> pd.DataFrame:
    truth, rows = results.knees("val").grade, {}
    for name in results.run_names():
        run = results.run(name)
        answers = {"argmax": results.probabilities(name).argmax(1), "prior": results.grades(name)}
        rows[f"`{name}`"] = {"epoch kept": f"{run.kept_epoch} of {len(run.history)}"} | {
            f"{score}, {rule}": metrics.scores(truth, grades)[score]
            for rule, grades in answers.items()
            for score in ("balanced accuracy", "QWK")
        }
    return pd.DataFrame(rows).T


def tables() -> dict[str, str]:
    headline = on_test(["pair", "classroom", "best"]).drop(columns=["macro F1", "MAE"])
    heatmaps = results.study("heatmaps").drop(columns="grade").groupby("model").mean().T
    return {
        "headline": markdown(headline, "Model"),
        "test": markdown(on_test(list(pipelines.frozen())), "Model"),
        "validation": markdown(on_validation(), "Run"),
        "heatmaps": markdown(heatmaps, "Mean over the knees"),
    }


if __name__ == "__main__":
    current = tables()
    for page in (ROOT / "README.md", ROOT / "docs/results.md"):
        old = page.read_text("utf-8")
        new = re.sub(
            r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)",
            lambda found: f"{found[1]}\n{current[found[2]]}\n\n{found[3]}",
            old,
            flags=re.DOTALL,
        )
        if "--check" not in sys.argv:
            page.write_text(new, "utf-8")
        elif new != old:
            sys.exit(f"{page.name} is out of date. Run tools/report.py.")
