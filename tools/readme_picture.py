"""Draw docs/picture.png: phantoms of each grade, and the narrow CNN's evidence for that grade."""

import numpy as np

from kneelab import phantoms
from kneelab.data.preprocessing import preprocess
from kneelab.explain import gradcam
from kneelab.grading import Grader
from kneelab.knees import GRADE_NAMES, N_GRADES
from kneelab.plots import pictures, style
from kneelab.system import storage

if __name__ == "__main__":
    style.apply()
    grades = range(N_GRADES)
    images = np.stack([preprocess(phantoms.of_grade(grade, seed=1).image) for grade in grades])
    heat = gradcam.heatmaps(Grader("narrow").models, images, grades)
    captions = [f"grade {grade}: {name}" for grade, name in enumerate(GRADE_NAMES)]
    title = "Where a CNN trained on real X-rays finds evidence for each grade"
    figure = pictures.show(images, captions, title, "phantoms", heat=heat)
    figure.savefig(storage.PACKAGE.parent / "docs/picture.png", dpi=110)
