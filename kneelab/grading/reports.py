"""Grades as a page to read: each film with its boxes, and each knee with its heatmap."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import jinja2
import numpy as np
import pandas as pd

from kneelab import KneelabError
from kneelab.grading.cutting import Found, Pictures, cut_out
from kneelab.grading.graders import PROBABILITIES, WHOLE_NUMBERS, Grader
from kneelab.images import geometry, many_files
from kneelab.knees import GRADE_NAMES
from kneelab.system import storage

if TYPE_CHECKING:
    from kneelab.models.loading import Source

ON_A_PAGE = 1000  # files. That bounds the memory, and what a browser has to open
IN_A_NOTEBOOK = 4
FILM_SIDE = 560  # pixels
BOX_COLOUR = (255, 229, 0)  # blue, green, red
DRAWN = ["film", "crop", "heatmap", "lowest", "highest"]

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Tally(NamedTuple):
    files: int
    graded: int  # knees
    declined: int  # files without any grade
    in_part: int  # files with a grade, and also a joint that got none


def tally(table: pd.DataFrame) -> Tally:
    graded = table.grade.notna()
    some, every = graded.groupby(table.file).any(), graded.groupby(table.file).all()
    return Tally(len(some), int(graded.sum()), int((~some).sum()), int((some & ~every).sum()))


def _embedded(picture: np.ndarray, quality: int) -> str:
    _, encoded = cv2.imencode(".webp", picture, [cv2.IMWRITE_WEBP_QUALITY, quality])
    return "data:image/webp;base64," + base64.b64encode(encoded.tobytes()).decode()


def _with_boxes(picture: np.ndarray, knees: Sequence[Found]) -> np.ndarray:
    scale = FILM_SIDE / max(picture.shape)
    size = [max(round(side * scale), 1) for side in picture.shape[::-1]]
    film = cv2.cvtColor(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2BGR)
    for knee in knees:
        box = geometry.corners(geometry.enlarged(knee.pose, scale)).round().astype(np.int32)
        cv2.polylines(film, [box], True, BOX_COLOUR, 2, cv2.LINE_AA)
        above = (max(int(box[0, 0]), 0) + 4, max(int(box[0, 1]) - 8, 28))  # and in the picture
        cv2.putText(film, str(knee.number), above, cv2.FONT_HERSHEY_SIMPLEX, 1, BOX_COLOUR, 2)
    return film


def _with_heat(crop: np.ndarray, heat: np.ndarray) -> np.ndarray:
    glow = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
    opacity = 0.75 * heat[..., None] ** 0.5
    return (opacity * glow + (1 - opacity) * crop[..., None]).astype(np.uint8)


def _illustrated(grader: Grader, pictures: Pictures, cropped: bool) -> pd.DataFrame:
    """`grader.grade`'s table, with the columns `DRAWN` as well."""
    knees, notes = cut_out(pictures, cropped)
    table = grader.grade_found(knees, notes).assign(**dict.fromkeys(DRAWN))
    for row, picture in enumerate(pictures):
        film = _with_boxes(picture, [knee for knee in knees if knee.row == row])
        table.loc[row, "film"] = _embedded(film, 60)
    if not knees:
        return table

    graded, crops = table.grade.notna().to_numpy(), [knee.crop for knee in knees]
    table.loc[graded, "crop"] = [_embedded(crop, 85) for crop in crops]
    likely = grader.likely_grades(table.loc[graded, PROBABILITIES[: grader.n_grades]].to_numpy())
    if likely is not None:
        table.loc[graded, ["lowest", "highest"]] = likely
    try:
        heatmaps = grader.heatmaps(crops, table.grade[graded].to_numpy(int))
    except KneelabError:  # a network with no convolution has none
        return table
    table.loc[graded, "heatmap"] = [_embedded(h, 70) for h in map(_with_heat, crops, heatmaps)]
    return table


@dataclass(frozen=True, repr=False)
class Report:
    """Graded knees with their pictures. It shows itself in a notebook, and `save` writes a page."""

    rows: pd.DataFrame
    grader: Grader

    @property
    def table(self) -> pd.DataFrame:
        """The numbers alone, as `grade_files` gives them."""
        return self.rows.drop(columns=DRAWN)

    def save(self, file: str | Path) -> None:
        """Write one HTML file that holds all of its pictures, and needs no network."""
        with storage.replacing(Path(file)) as draft:
            draft.write_text(self._html("page.html", ON_A_PAGE), "utf-8")

    def _html(self, template: str, most_files: int) -> str:
        from kneelab.plots.style import grade_colours  # slow to import, so not for a table alone

        shown = self.rows[self.rows.file.isin(self.rows.file.unique()[:most_files])]
        shown = shown.astype(object).where(shown.notna(), None)
        grades = range(self.grader.n_grades)
        text = TEMPLATES.get_template(template).render(
            grader=self.grader,
            files={
                name: rows.to_dict("records") for name, rows in shown.groupby("file", sort=False)
            },
            tally=tally(self.rows),
            counts={grade: (self.rows.grade == grade).sum() for grade in grades},
            names=GRADE_NAMES if len(grades) == len(GRADE_NAMES) else None,
            colours=grade_colours(len(grades)),
        )
        return text.encode(errors="backslashreplace").decode()  # a file's name may not be Unicode

    def _repr_html_(self) -> str:
        return self._html("view.html", IN_A_NOTEBOOK)

    def __repr__(self) -> str:
        return f"<A report by the model {self.grader.name}>"


def report_pictures(pictures: Mapping[str, np.ndarray], grader: Grader) -> Report:
    """A report on grey pictures, each under its name.

    >>> from kneelab import phantoms
    >>> report = report_pictures({"A worn knee": phantoms.of_grade(4).image}, Grader())
    """
    rows = _illustrated(grader, list(pictures.values()), cropped=False)
    rows.insert(0, "file", [list(pictures)[row] for row in rows.index])
    return Report(rows.reset_index(drop=True), grader)


def report_files(
    paths: Sequence[str | Path],
    model: "Source | Grader" = "best",
    progress: bool = False,
    cropped: bool = False,
) -> Report:
    """`grade_files`, with pictures: `report_files(["my_knees"]).save("report.html")`."""
    grader = model if isinstance(model, Grader) else Grader(model)
    seen = 0

    def judge(pictures: Pictures) -> pd.DataFrame:
        nonlocal seen
        if seen >= ON_A_PAGE:
            return grader.grade(pictures, cropped)
        seen += len(pictures)
        return _illustrated(grader, pictures, cropped)

    rows = many_files.run(paths, judge, progress=progress)
    rows = rows.reindex(columns=["file", *grader.columns, *DRAWN])
    return Report(rows.astype(WHOLE_NUMBERS), grader)
