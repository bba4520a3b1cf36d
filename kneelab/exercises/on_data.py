"""Exercises of lessons 00 to 03."""

import numpy as np

from kneelab.exercises.marking import exercise

_PROBABILITIES = [
    (np.array([0.1, 0.2, 0.4, 0.25, 0.05]),),
    (np.array([0.6, 0.3, 0.05, 0.03, 0.02]),),
]
_MATRIX = np.array([[8, 2, 0], [3, 1, 1], [1, 3, 6]])


@exercise(
    "You want the position of the largest value. NumPy calls that argmax.",
    _PROBABILITIES,
    {
        "That is the largest probability. Which grade has it?": np.max,
        "Grades count from 0, as positions do, so add nothing.": lambda p: p.argmax() + 1,
    },
)
def most_probable_grade(probabilities: np.ndarray) -> int:
    return int(probabilities.argmax())


@exercise(
    "Slice out grades 2, 3 and 4, and add them up.",
    _PROBABILITIES,
    {
        "That is grade 2 alone. Grades 3 and 4 are osteoarthritis too.": lambda p: p[2],
        "You have left out grade 2.": lambda p: p[3:].sum(),
        "You have counted grade 1, which is only doubtful.": lambda p: p[1:].sum(),
    },
)
def chance_of_osteoarthritis(probabilities: np.ndarray) -> float:
    return probabilities[2:].sum()


@exercise(
    "The patient is the first seven characters. Return them as text.",
    [("9001695L.png",), ("9876543R.png",), ("9003175_1.png",)],
    {
        "The side is still attached, so two knees would pass for two patients.": (
            lambda name: name[:-4]
        ),
        "That works for L and R, but a name can also end in _1 or _2.": lambda name: name[:-5],
        "Right digits. Return them as text, not as a number.": lambda name: int(name[:7]),
    },
)
def patient_of(file_name: str) -> str:
    return file_name[:7]


@exercise(
    "Make each list a set. The & operator keeps what two sets have in common.",
    [([1, 1, 2, 2, 3], [3, 4, 4]), ([5, 5, 6], [5, 5, 7]), ([1, 2], [3, 4])],
    {
        "You are counting knees. Count each patient once.": lambda a, b: np.isin(b, a).sum(),
        "That counts the patients in either list, not in both.": lambda a, b: len({*a, *b}),
    },
)
def shared_patients(train_patients: list[int], test_patients: list[int]) -> int:
    return len(set(train_patients) & set(test_patients))


@exercise(
    "Precision starts from the knees that the model called this grade: one column.",
    [(_MATRIX, 0), (_MATRIX, 1), (_MATRIX, 2)],
    {
        "That is recall: you divided by the row, not the column.": (
            lambda m, g: m[g, g] / m[g].sum()
        ),
        "You divided by all knees, not by those given this grade.": lambda m, g: m[g, g] / m.sum(),
    },
)
def precision_of(matrix: np.ndarray, grade: int) -> float:
    return matrix[grade, grade] / matrix[:, grade].sum()


@exercise(
    "Take the absolute difference, compare it with 1, and average the result.",
    [(np.array([0, 1, 2, 4, 3]), np.array([1, 1, 4, 0, 2])), (np.array([0, 0]), np.array([3, 0]))],
    {
        "Without np.abs, every overestimate passes.": lambda t, p: np.mean(t - p <= 1),
        "Without np.abs, every underestimate passes.": lambda t, p: np.mean(p - t <= 1),
        "That is plain accuracy. One grade out should count too.": lambda t, p: np.mean(t == p),
        "That is the count. Return the share.": lambda t, p: np.sum(abs(t - p) <= 1),
    },
)
def within_one_grade(truth: np.ndarray, predicted: np.ndarray) -> float:
    return np.mean(np.abs(truth - predicted) <= 1)


@exercise(
    "Convert to int, add, clip to the range 0 to 255, and convert back.",
    [(np.array([[0, 100], [200, 250]], np.uint8), 60)],
    {
        "uint8 wraps round: 250 + 60 became 54. Convert to int before you add.": np.add,
        "Some values are now above 255. Clip them.": lambda i, amount: i.astype(int) + amount,
    },
)
def brighten(image: np.ndarray, amount: int) -> np.ndarray:
    return (image.astype(int) + amount).clip(0, 255).astype(np.uint8)


@exercise(
    "The axes are image, row and column. A step of -1 reverses an axis.",
    [(np.arange(12).reshape(2, 2, 3),)],
    {
        "That turns each knee upside down. Reverse the columns.": lambda images: images[:, ::-1],
        "That reverses the images' order, and parts them from their grades.": lambda i: i[::-1],
    },
)
def mirror_all(images: np.ndarray) -> np.ndarray:
    return images[:, :, ::-1]


@exercise(
    "A full turn is 360 degrees.",
    [(10,), (45,)],
    {
        "That is a share of half a turn.": lambda degrees: degrees / 180,
        "With 0.1 for 10 degrees, knees would turn by 36.": lambda degrees: degrees / 100,
        "That is radians. Keras wants a share of a full turn.": np.radians,
    },
)
def rotation_factor(degrees: float) -> float:
    return degrees / 360
