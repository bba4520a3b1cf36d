import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference
from sklearn.utils.class_weight import compute_class_weight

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
@pytest.mark.parametrize(("knees", "n_grades"), [(9, 5), (300, 5), (40, 8)])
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
    for draw in np.concatenate(list(intervals.resamples(len(members), 25, seed=3))):
        rows = np.concatenate([members[unit] for unit in draw])
        expected.append(by_scikit_learn(truth[rows], predicted[rows]))
    got = intervals.bootstrap(truth, predicted, units if by_patient else None, count=25, seed=3)
    np.testing.assert_allclose(got, expected)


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
