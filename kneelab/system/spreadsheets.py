"""Write a table as a CSV file that is safe to open in a spreadsheet."""

import re
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from kneelab.system import storage

FORMULA = re.compile(r"\s*[=+\-@]|[\t\n]")
SIGNED_NUMBER = re.compile(r"\s*[+\-](\d*[.,]?\d+([eE][+\-]?\d+)?)?\s*")  # or a dash for "none"


def _as_text(cell: Any, guard: str = "'") -> Any:
    if not isinstance(cell, str | Path):
        return cell
    text = re.sub("\r\n?", "\n", str(cell))  # a bare return gets no quotes, and would start a row
    return guard + text if FORMULA.match(text) and not SIGNED_NUMBER.fullmatch(text) else text


def write(table: pd.DataFrame, target: str | Path | TextIO) -> None:
    """Write the columns, without the index. A file is replaced in one step, or not at all.

    Text that starts like a formula gets an apostrophe in front. In the column `file` it gets `./`,
    which leaves it the same path.
    """
    safe = table.copy()
    for place, (name, column) in enumerate(table.items()):
        if column.dtype.kind == "O":  # text, categories or a mixture
            guard = "./" if name == "file" else "'"
            safe.isetitem(place, np.array([_as_text(cell, guard) for cell in column], object))
    text = safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")
    if isinstance(target, str | Path):
        # Excel garbles an accented name unless the file starts with UTF-8's mark.
        encoding = "ascii" if text.isascii() else "utf-8-sig"
        with storage.replacing(Path(target)) as draft:
            draft.write_bytes(text.encode(encoding, "backslashreplace"))
    else:
        target.write(text)
