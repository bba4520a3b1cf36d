"""What the columns of a table of labels are called, as people write them."""

import re
from collections.abc import Iterable

NUMBER = "(id|identifier|no|nr|num|number|code|name)?"
IMAGE = "(image|img|picture|xray|dicom|section|slide)"
KL = "(kl|kellgren(and)?lawrence)"
SCORE = f"({KL}|oarsi|score|grade)"
CONSENSUS = f"{SCORE}*consensus{SCORE}*|(agreed|final){SCORE}+|{SCORE}+(agreed|final)"
# Each is matched without spaces or punctuation. Any other column is known by its own name alone.
SPELLINGS = {
    "file": f"{IMAGE}?(file|filename|filepath|path)|{IMAGE}(name|id)?",
    "patient": f"(patient|pat|pt|subject|participant|person){NUMBER}|pid|mrn",
    "mouse": f"(mouse|animal){NUMBER}",
    "grade": rf"{KL}(grade|score)?\d?|(oa)?grade{KL}?|label|class|{CONSENSUS}",
    "consensus": CONSENSUS,
}


def words(name: str) -> str:
    """For PatientID and patient_id: patient id."""
    apart = re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", apart)).casefold()


def fits(name: str, role: str) -> bool:
    """A remark in brackets, as in "Grade (0-4)", makes no difference."""
    letters = words(re.sub(r"[(\[].*", "", name)).replace(" ", "")
    return re.fullmatch(SPELLINGS.get(role, role), letters) is not None


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
