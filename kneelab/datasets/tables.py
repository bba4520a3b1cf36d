"""Tables of labels, as spreadsheets save them. Each error names the row (lessons 18 and 19)."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from kneelab import KneelabError, images
from kneelab.data import splitting
from kneelab.system import storage

MAX_BYTES = 20_000_000


def _text(path: Path) -> str:
    if not path.is_file():
        raise KneelabError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise KneelabError(f"{path} is over {MAX_BYTES // 10**6} MB, the limit for a table.")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise KneelabError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None


def _rows(path: Path, text: str, separator: str, strict: bool = False) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        lines = io.StringIO(text)
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
            rows.append([cell.strip() for cell in row])
    except csv.Error:
        raise KneelabError(f"{path}, row {len(rows) + 1}: a quotation mark is astray.") from None
    return rows


class Table:
    """`cells` holds text under lower-case column names, indexed by the spreadsheet's row number."""

    def __init__(self, path: str | Path, required: Sequence[str]) -> None:
        self.path = Path(path)
        text = _text(self.path)
        # The separator is whichever one makes a header, wherever that lies.
        for self.separator in ",;\t":
            for above, row in enumerate(_rows(self.path, text, self.separator)):
                if set(required) <= set(header := [cell.casefold() for cell in row]):
                    body = _rows(self.path, text, self.separator, strict=True)[above + 1 :]
                    self.cells = self._body(header, dict(enumerate(body, above + 2)))
                    return
        raise KneelabError(f"{path} has no header row with the columns {', '.join(required)}.")

    def _body(self, header: list[str], rows: dict[int, list[str]]) -> pd.DataFrame:
        if twice := [name for name in header if name and header.count(name) > 1]:
            raise KneelabError(f"{self.path} has two columns called {twice[0]!r}.")
        filled = {number: row for number, row in rows.items() if any(row)}
        if not filled:
            raise KneelabError(f"{self.path} has no rows under its header.")
        named = max(place for place, name in enumerate(header, 1) if name)
        for number, row in filled.items():
            if len(row) > len(header) or any(row[named:]):
                raise self.error(
                    number,
                    "there are more cells than the header has. Where commas separate the cells, "
                    'write a decimal as 0.5 or, in quotes, as "0,5"',
                )
        body = [row + [""] * (len(header) - len(row)) for row in filled.values()]
        return pd.DataFrame(body, list(filled), header).drop(columns="", errors="ignore")

    def error(self, row: object, problem: str) -> KneelabError:
        return KneelabError(f"{self.path}, row {row}: {problem}.")

    def refuse(self, wrong: pd.Series, column: str, problem: str) -> None:
        """Raise for the first row where `wrong` is true."""
        if wrong.any():
            value = self.cells.loc[row := wrong.idxmax(), column]
            raise self.error(
                row, f"{column} {value!r} {problem}" if value else f"{column} is empty"
            )

    def names(self, column: str) -> pd.Series:
        """Names of mice or patients, each in one spelling."""
        names = self.cells[column]
        self.refuse(names == "", column, "")
        rounded = names.str.fullmatch(r"\d[.,]\d+[eE]\+\d+")
        self.refuse(rounded, column, "was rounded by the spreadsheet. Format the column as text")
        return names.map(splitting.identity)

    def numbers(self, column: str) -> pd.Series:
        """With a decimal point or comma. An empty cell, or a column that is not there, is NaN."""
        text = self.cells.get(column, pd.Series("", self.cells.index))
        if self.separator == ",":
            unclear = text.str.fullmatch(r"[1-9]\d{0,2},\d{3}")
            self.refuse(unclear, column, "may be thousands or a decimal. Write it with no comma")
        values = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
        self.refuse(~np.isfinite(values) & (text != ""), column, "is not a number")
        return values

    def steps(self, column: str, scale: Sequence[float], optional: bool = False) -> pd.Series:
        """Each score's place on an ordered scale, from 0."""
        values = self.numbers(column)
        steps = values.map({float(value): step for step, value in enumerate(scale)})
        listed = ", ".join(f"{value:g}" for value in scale)
        off = steps.isna() & (values.notna() | (not optional))
        self.refuse(off, column, f"is off the scale ({listed})")
        return steps if optional else steps.astype(int)

    def files(self, folder: str | Path) -> pd.Series:
        """The image that each row names: by its path in `folder`, or by more or less of that."""
        folder = storage.existing_folder(folder)
        by_path, by_ending = defaultdict(set), defaultdict(set)
        for path in images.find(folder):
            endings = _endings(path.relative_to(folder).as_posix())
            by_path[endings[0]].add(path)
            for ending in endings:
                by_ending[ending].add(path)
                by_ending[re.sub(r"\.\w+$", "", ending)].add(path)

        def meant(name: str) -> set[Path]:
            endings = _endings(name)
            fitting = [by_path[endings[0]], by_ending[endings[0]], *map(by_path.get, endings)]
            return next(filter(None, fitting), set())

        found = self.cells.file.map(meant)
        self.refuse(found.map(len) == 0, "file", f"is not among the images in {folder}")
        self.refuse(found.map(len) > 1, "file", "fits several images. Give more of its path")
        paths = found.map(min)
        self.refuse(paths.duplicated(), "file", "is listed twice")
        return paths

    def splits(self, group: str) -> pd.Series | None:
        """The column called split, if there is one. No mouse or patient may be in two."""
        if "split" not in self.cells:
            for name, cells in self.cells.items():
                if cells.map(splitting.split_named).notna().all():
                    raise KneelabError(f"In {self.path}, rename the column {name!r} to split.")
            return None
        splits = self.cells.split.map(splitting.split_named)
        self.refuse(splits.isna(), "split", "is not train, val or test")
        first = splits.groupby(self.names(group)).transform("first")
        if (moved := splits != first).any():
            row = moved.idxmax()
            problem = f"is in {splits[row]} here, and in {first[row]} in an earlier row"
            self.refuse(moved, group, problem)
        return splits


def _endings(path: str) -> list[str]:
    """For A/b.png: a/b.png and b.png. macOS spells an accent in another way than Windows does."""
    parts = PureWindowsPath(unicodedata.normalize("NFC", path).casefold()).parts
    return ["/".join(parts[start:]) for start in range(max(len(parts), 1))]
