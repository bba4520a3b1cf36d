"""A CSV or Excel file, as rows of text."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from kneelab import KneelabError

MAX_BYTES, MAX_CELLS = 20_000_000, 10_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", *WORKBOOKS)


@dataclass(frozen=True)
class Sheet:
    rows: list[list[str]]
    name: str = ""  # in a workbook
    separator: str = ""  # in a text file
    broken: bool = False  # a quotation mark is astray in the row after the last


def _of_workbook(path: Path) -> Iterator[Sheet]:
    try:
        with CalamineWorkbook.from_path(path) as book:
            for about in book.sheets_metadata:
                if about.visible == SheetVisibleEnum.Visible:
                    sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
                    if sheet.total_height * sheet.total_width > MAX_CELLS:
                        raise KneelabError(f"{path} is over the limit of {MAX_CELLS:,} cells.")
                    rows = sheet.to_python(skip_empty_area=False)
                    yield Sheet([list(map(_as_text, row)) for row in rows], about.name)
    except CalamineError as error:
        raise KneelabError(
            f'{path} cannot be read as a workbook ({error}). Save it as "CSV UTF-8".'
        ) from None


def _as_text(cell: object) -> str:
    whole = isinstance(cell, float) and cell.is_integer()  # a workbook has no integers
    return f"{cell:.0f}" if whole else str(cell).strip()


def _of_text(path: Path) -> Iterator[Sheet]:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise KneelabError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    for separator in ",;\t":
        rows, broken = [], False
        lines = io.StringIO(text)
        try:
            for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
                rows.append([cell.strip() for cell in row])
        except csv.Error:
            broken = True
        yield Sheet(rows, separator=separator, broken=broken)


def read(path: Path) -> list[Sheet]:
    """A workbook's visible sheets, or a text file under each separator that it might have."""
    if not path.is_file():
        raise KneelabError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > MAX_BYTES:
        raise KneelabError(f"{path} is over {MAX_BYTES // 10**6} MB, the limit for a table.")
    try:
        return list((_of_workbook if path.suffix.lower() in WORKBOOKS else _of_text)(path))
    except OSError as error:
        raise KneelabError(f"{path} cannot be read: {error.strerror or error}.") from None
