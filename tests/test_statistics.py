import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference
from sklearn.utils.class_weight import compute_class_weight
from statsmodels.stats.contingency_tables import mcnemar

from kneelab import KneelabError, intervals, metrics
from kneelab.data import imbalance
from kneelab.metrics import decisions

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes")


def graded(seed, knees=120, n_grades=5):
    rng = np.random.default_rng(seed)
    truth = rng.choice(n_grades, knees, p=rng.dirichlet(np.ones(n_grades) * 2))
    return truth, (truth + rng.integers(-2, 3, knees)).clip(0, n_grades - 1)


def by_scikit_learn(truth, predicted, n_grades=5):
    return [
        reference.accuracy_score(truth, predicted),
        reference.balanced_accuracy_score(truth, predicted),
        reference.f1_score(truth, predicted, average="macro"),
        reference.cohen_kappa_score(truth, predicted, labels=range(n_grades), weights="quadratic"),
        reference.mean_absolute_error(truth, predicted),
    ]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("knees", "n_grades"), [(9, 5), (300, 5), (40, 8), (40, 2)])
def test_scores_match_scikit_learn_even_with_grades_missing(seed, knees, n_grades):
    case = (*graded(seed, knees, n_grades), n_grades)
    assert metrics.scores(*case).tolist() == pytest.approx(by_scikit_learn(*case))


def test_per_grade_matches_scikit_learn():
    truth, predicted = graded(0)
    predicted[predicted == 1] = 0
    precision, recall, _, knees = reference.precision_recall_fscore_support(
        truth, predicted, average=None, zero_division=np.nan
    )
    np.testing.assert_allclose(metrics.per_grade(truth, predicted), np.c_[knees, precision, recall])


@pytest.mark.parametrize("predicted", [[0, 5], [0, -1], [0, 1.5], [0], [[0, 1]], [0, np.nan]])
def test_impossible_predictions_are_refused(predicted):
    with pytest.raises(ValueError, match="grade"):
        metrics.scores([0, 1], predicted)


@pytest.mark.parametrize("by_patient", [False, True])
def test_bootstrap_matches_a_loop_over_the_same_resamples(by_patient, monkeypatch):
    monkeypatch.setattr(intervals, "DRAWS_AT_ONCE", 500)  # several blocks, the last one short
    truth, predicted = graded(1)
    units = np.random.default_rng(2).integers(50, size=120) * 7 if by_patient else np.arange(120)
    members = [np.flatnonzero(units == unit) for unit in np.unique(units)]
    expected = []
    for draw in np.random.default_rng(3).integers(len(members), size=(25, len(members))):
        rows = np.concatenate([members[unit] for unit in draw])
        expected.append(by_scikit_learn(truth[rows], predicted[rows]))
    got = intervals.bootstrap(truth, predicted, units if by_patient else None, count=25, seed=3)
    np.testing.assert_allclose(got, expected)
    own = intervals.bootstrap(truth, predicted, units, 25, 3, score=reference.mean_absolute_error)
    np.testing.assert_allclose(own.mean_absolute_error, got.MAE)


def test_intervals_match_scipy():
    truth, predicted = graded(4, 600)
    other = np.where(np.arange(600) % 5, predicted, truth)
    right, other_right = 1.0 * (predicted == truth), 1.0 * (other == truth)
    for table, values in [
        (intervals.interval(truth, predicted), right),
        (intervals.difference(truth, other, predicted), other_right - right),
    ]:
        scipy = stats.bootstrap([values], np.mean, method="percentile", random_state=0)
        expected = [values.mean(), *scipy.confidence_interval]
        assert table.loc["accuracy"].tolist() == pytest.approx(expected, abs=0.005)


def test_copied_knees_add_no_certainty_by_patient():
    truth, predicted = graded(5)
    doubled = intervals.interval(truth.repeat(2), predicted.repeat(2), np.arange(120).repeat(2))
    np.testing.assert_allclose(doubled, intervals.interval(truth, predicted))


@pytest.mark.parametrize(("wins", "losses"), [(8, 2), (0, 0), (5, 5), (90, 130), (0, 12)])
def test_mcnemar_matches_statsmodels(wins, losses):
    counts = [20, wins, losses, 7]
    first, second = np.repeat([1, 1, 0, 2], counts), np.repeat([1, 0, 1, 3], counts)
    expected = mcnemar(np.reshape(counts, (2, 2)), exact=True).pvalue
    assert intervals.mcnemar(np.ones_like(first), first, second) == pytest.approx(expected)


def screened(seed, knees=200):
    rng = np.random.default_rng(seed)
    ill = rng.random(knees) < 0.3
    return ill, (ill + rng.normal(size=knees)).round(1)  # rounded, so that some are tied


def test_auc_matches_scikit_learn_for_two_classes_and_for_five():
    ill, chances = screened(0)
    assert metrics.auc(ill, chances) == pytest.approx(reference.roc_auc_score(ill, chances))
    truth = np.arange(200) % 7 % 5
    beliefs = (np.random.default_rng(0).dirichlet(np.ones(5), 200) + 0.2 * np.eye(5)[truth]) / 1.2
    expected = reference.roc_auc_score(truth, beliefs, multi_class="ovr")
    assert metrics.auc(truth, beliefs) == pytest.approx(expected)
    with pytest.raises(ValueError, match="from 0 to 1, and no other"):
        metrics.auc(truth, chances)


def test_auc_intervals_match_scipy_alone_and_paired():
    ill, first = screened(1)
    second = first + np.random.default_rng(2).normal(0, 0.5, 200)
    patients = np.repeat([f"P{number}" for number in range(200)], 2)
    twice = [column.repeat(2) for column in (ill, first, second)]
    alone = intervals.interval(*twice[:2], patients, score=metrics.auc)
    paired = intervals.difference(*twice, patients, score=metrics.auc)

    def both(ill, first, second):
        return metrics.auc(ill, first), metrics.auc(ill, first) - metrics.auc(ill, second)

    case = ill, first, second
    scipy = stats.bootstrap(case, both, paired=True, method="percentile", n_resamples=2000, rng=0)
    expected = np.transpose([both(*case), *scipy.confidence_interval])
    np.testing.assert_allclose([alone.loc["auc"], paired.loc["auc"]], expected, atol=0.006)


@pytest.mark.parametrize("score", [metrics.auc, reference.roc_auc_score, reference.recall_score])
def test_resamples_that_lack_a_class_are_left_out_unless_they_are_many(score):
    ill = np.arange(60) < 4
    resampled = intervals.bootstrap(ill, ill, count=400, score=score).iloc[:, 0]
    assert resampled.isna().any()
    assert (resampled.dropna() == 1).all()
    with pytest.raises(KneelabError, match="only a few patients"):
        intervals.interval(ill, ill, np.arange(60) // 5, count=50, score=score)


def test_a_grade_with_one_knee_has_a_recall_but_no_interval():
    truth = np.repeat([0, 1], [50, 1])
    recall = intervals.per_grade(truth, truth, n_grades=2).loc["recall"]
    np.testing.assert_array_equal(recall, [[1, 1, 1], [1, np.nan, np.nan]])


@pytest.mark.parametrize("patients", [[1, 2], ["a", None, "b"], [1, np.nan, 2]])
def test_every_knee_needs_a_patient(patients):
    with pytest.raises(KneelabError, match="each of the 3 rows"):
        intervals.interval([0, 1, 2], [0, 1, 1], patients)


def test_metrics_offer_their_parts_without_slow_imports():
    code = (
        "import sys; from kneelab import metrics; metrics.decisions, metrics.calibration;"
        "assert not {'sklearn', 'scipy.optimize', 'keras'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_each_rule_is_the_cheapest_under_its_own_costs():
    rng = np.random.default_rng(0)
    probabilities, prior = rng.dirichlet(np.ones(5), 500), rng.dirichlet(np.ones(5))
    distance = np.abs(np.arange(5)[:, None] - np.arange(5))
    wrong = 1.0 * (distance > 0)
    costs = {"argmax": wrong, "median": distance, "prior-adjusted": wrong / prior[:, None]}
    for rule, cost in costs.items():
        expected = decisions.least_cost(probabilities, cost)
        assert (decisions.decide(probabilities, rule, prior) == expected).all()


def test_grade_never_seen_is_never_chosen():
    assert decisions.prior_adjusted(np.array([[0.6, 0.3, 0.1]]), np.array([0.8, 0.2, 0])) == 1


def test_class_weights_match_scikit_learn_and_name_a_missing_grade():
    grades = np.repeat(range(5), [23, 10, 15, 8, 2])
    expected = compute_class_weight("balanced", classes=np.arange(5), y=grades)
    assert imbalance.class_weights(grades) == pytest.approx(expected)
    with pytest.raises(KneelabError, match="Grade 4 has no images"):
        imbalance.class_weights(grades[:-2])
