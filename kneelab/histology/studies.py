"""A study: a folder of sections and a table of their scores. docs/histology.md has the format."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kneelab import KneelabError, images, raters
from kneelab.data import splitting
from kneelab.datasets import columns
from kneelab.datasets.tables import Table
from kneelab.histology import framing, quality
from kneelab.histology.alignment import Aligner
from kneelab.histology.sections import GRADES, OVERVIEW, Sections
from kneelab.images import many_files
from kneelab.knees import SPLITS
from kneelab.recipes import Recipe
from kneelab.system import parallel

ENDS, BOX = ["x1", "y1", "x2", "y2"], ["left", "top", "right", "bottom"]
SCORE, PERSON = "(score|grade|oarsi)", "(rater|reader|observer|scorer|grader)"
# Max and Min may be people, or may not.
RATER = rf"({SCORE} )*{PERSON}(?!s$| (max|min|final)$).+|{SCORE} (\d+|[a-z])"
NOT_SCORES = (
    r"\b(id|name|date|notes?|comments?|consensus|mean|average|avg|median|mode|maximum|minimum|"
    r"sum|total|sd|std|sem|range|diff|difference)\b"
)


@dataclass(frozen=True, repr=False)
class Study:
    """`table` has a row for each section, indexed by its row number in the spreadsheet.

    `grade` and each rater's column hold steps on the scale. `grade` is -1 for an unsettled tie.
    """

    table: pd.DataFrame
    raters: list[str]
    folder: Path
    given: Table  # the spreadsheet, with every column
    source: str = "your sections"

    @property
    def path(self) -> Path:
        return self.given.path

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<{len(self)} sections of {self.table.mouse.nunique()} mice: {self.source}>"

    def __getitem__(self, rows: slice | np.ndarray | list[int]) -> "Study":
        return replace(self, table=self.table.iloc[rows])

    def split(self, name: str) -> "Study":
        return self[(self.table.split == name).to_numpy()]

    def _read(self, label: str | None = None, use: Callable = np.asarray) -> Iterable[Any]:
        """`use` of each section's picture, with only a few in memory at once."""

        def work(file: Path) -> Any:
            return use(images.read_or_explain(file, colour=True))

        return parallel.each(work, self.table.file, label, many_files.share_of_memory)

    def pictures(self) -> list[np.ndarray]:
        return list(self._read())

    def describe(self) -> str:
        """The size of each split, how it was made, and which of the table's columns were read."""
        splits = {name: self.split(name).table for name in SPLITS}
        sizes = [f"{n}: {len(t)} sections of {t.mouse.nunique()} mice." for n, t in splits.items()]
        how = "as given" if "split" in self.given.cells else "by mouse, at random"
        return "\n".join([" ".join(sizes), f"Split {how}.", self.given.describe()])

    def faults(self) -> pd.Series:
        """What the quality filter finds in each section, or ""."""
        found = self._read("Quality", quality.fault)
        return pd.Series(list(found), self.table.index, name="fault")

    def usable(self) -> "Study":
        return self[(self.faults() == "").to_numpy()]

    def ties(self) -> pd.DataFrame:
        """The rows with no majority and no consensus, for the raters to settle together."""
        tied = self.table.loc[self.table.grade == raters.TIE, ["file", *self.raters]]
        return tied.assign(**{name: np.take(GRADES, tied[name]) for name in self.raters})

    def refuse_ties(self) -> None:
        if len(tied := self.ties()):
            raise KneelabError(
                f"{self.path}, row {', '.join(map(str, tied.index))}: no score has a majority. "
                "Have the raters agree on one, and put it in a column called consensus."
            )

    def poses(self) -> np.ndarray:
        """Where the table says that the cartilage lies. Without a box, only the tilt is known."""
        sizes = self._read(use=np.shape)
        found = []
        for size, (row, given) in zip(sizes, self.table.iterrows(), strict=True):
            around, box = framing.frame(size, given.tilt), given[BOX].to_numpy(float)
            middle = box.reshape(2, 2).mean(axis=0)
            if (middle < 0).any() or (middle > around[2:4]).any():
                raise KneelabError(f"{self.path}, row {row}: the box lies outside the picture.")
            found.append(framing.pose_of(around, box))
        return np.array(found)

    def overviews(self, kind: str) -> Sections:
        """Examples for "tilt" or "detector", from the rows that have end points, or a box too."""
        needed = ENDS if kind == "tilt" else ENDS + BOX
        marked = self[self.table[needed].notna().all(axis=1).to_numpy()]
        if not len(marked):
            raise KneelabError(f"In {self.path}, each split needs rows with {', '.join(needed)}.")
        shape = 2 * OVERVIEW[0], 2 * OVERVIEW[1]  # with detail to spare for turning and zooming
        stack, places = np.empty((len(marked), *shape, 3), np.uint8), marked.poses()
        for row, picture in enumerate(marked._read("Reading")):
            around = framing.frame(picture.shape, shape=shape)
            stack[row] = framing.cut(picture, around, shape)
            places[row] = framing.pose_in(around, places[row], shape[1] / around[2])
        return Sections(stack, np.zeros(len(stack), int), places, self.source)

    def strips(self, view: str = "rotate then crop", aligner: Aligner | None = None) -> Sections:
        """Examples for a scorer. One for each row, cut as a new section will be."""
        self.refuse_ties()
        if not len(self):
            raise KneelabError(f"{self.path} has no usable section in one of its splits.")
        aligner = aligner or Aligner()
        pictures = self._read("Cropping")
        parts = [aligner.strips(batch, view) for batch in many_files.batches(pictures)]
        stack, places = map(np.concatenate, zip(*parts, strict=True))
        return Sections(stack, self.table.grade.to_numpy(), places, self.source, aligner.own)

    def examples(self, recipe: Recipe, aligner: Aligner | None = None) -> Sections:
        """What `training.train` needs for a recipe."""
        if recipe.kind != "scorer":
            return self.overviews(recipe.kind)
        strips = self.strips(recipe.network["view"], aligner)
        for file in self.table.file[lost := np.isnan(strips.poses[:, 0])]:
            print(f"Left out {file}: no articular cartilage was found")
        return strips[~lost]


def _places(given: Table) -> pd.DataFrame:
    places = pd.DataFrame({name: given.numbers(name) for name in ENDS + BOX})
    has_ends, has_box = (places[names].notna().any(axis=1) for names in (ENDS, BOX))
    checks = {
        "end points need all of x1, y1, x2 and y2": has_ends & places[ENDS].isna().any(axis=1),
        "a box needs all of left, top, right and bottom": has_box & places[BOX].isna().any(axis=1),
        "a box is drawn on the levelled picture, so it needs end points": has_box & ~has_ends,
        "the end points lie on one vertical line": places.x1 == places.x2,
        "the box is empty": (places.right <= places.left) | (places.bottom <= places.top),
    }
    for problem, wrong in checks.items():
        if wrong.any():
            raise given.error(wrong.idxmax(), problem)
    return places.assign(
        tilt=[framing.tilt_of(e) for e in places[ENDS].to_numpy().reshape(-1, 2, 2)]
    )


def _raters(given: Table) -> list[str]:
    """The columns that hold one rater's scores each. A mean or a note is no rater."""
    words = {name: columns.words(given.header[name]) for name in given.cells}
    possible = [
        name
        for name, said in words.items()
        if re.search(rf"\b({SCORE}|{PERSON})", said) and not re.search(NOT_SCORES, said)
        if name != "consensus"
    ]
    for name in possible:
        only_score = len(possible) == 1 and re.fullmatch(f"({SCORE} ?)+", words[name])
        if not (only_score or re.fullmatch(RATER, words[name])):
            raise KneelabError(
                f"In {given.path}, is {given.header[name]!r} one rater's scores? If so, give it a "
                "name like 'rater 1'. If not, remove it, or add the word 'note' to its name."
            )
    if not possible:
        raise KneelabError(
            f"{given.path} has no scores by a rater among {columns.listed(given.original)}. "
            "Give each rater's column a name like 'rater 1'."
        )
    return possible


def read(folder: str | Path, table: str | Path) -> Study:
    """A lab's study, split by mouse. Print its `describe()` to see how the table was understood."""
    given = Table(table, ["file", "mouse"], ["consensus", *ENDS, *BOX])
    names = _raters(given)
    scores = pd.DataFrame({name: given.steps(name, GRADES) for name in names})
    grades = given.steps("consensus", GRADES, optional=True).fillna(
        pd.Series(raters.majority(scores), scores.index)
    )
    mice = given.names("mouse")
    stated = given.splits("mouse")
    splits = splitting.by_group(mice) if stated is None else stated
    known = {"file": given.files(folder), "mouse": mice, "split": splits}
    rows = pd.DataFrame(known | {"grade": grades.astype(int)}).join([scores, _places(given)])
    return Study(rows.rename_axis("row"), names, Path(folder), given)
