import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from sklearn.metrics import auc
from statsmodels.stats.contingency_tables import mcnemar

from kneelab import intervals, metrics, results
from kneelab.metrics import one_vs_rest


def test_averages_are_those_of_the_cleanlab_papers_table_2():
    rows = [
        (0.8492, 0.9369, 0.8909, 697),
        (0.6286, 0.5176, 0.5677, 255),
        (0.8432, 0.7734, 0.8068, 459),
        (0.8585, 0.8934, 0.8756, 197),
        (0.8431, 0.8958, 0.8687, 48),
    ]
    averages = one_vs_rest.averages(
        pd.DataFrame(rows, columns=["precision", "recall", "F1", "knees"])
    )
    np.testing.assert_allclose(
        averages, [[0.8045, 0.8034, 0.8019], [0.8145, 0.8207, 0.8154]], atol=1e-4
    )


def test_report_agrees_with_the_confusion_matrix_and_with_ranks():
    truth, probabilities = results.knees("val").grade, results.probabilities("narrow")
    given, table = probabilities.argmax(axis=1), one_vs_rest.per_grade(truth, probabilities)
    ours = metrics.per_grade(truth, given)
    np.testing.assert_allclose(table[ours.columns], ours)
    np.testing.assert_allclose(table.F2, 5 / (1 / ours.precision + 4 / ours.recall))
    ranks = mannwhitneyu(probabilities[truth == 2, 2], probabilities[truth != 2, 2]).statistic
    assert table["ROC area"][2] == pytest.approx(ranks / (212 * 614))
    curves = one_vs_rest.curves(truth, probabilities, 2)
    assert auc(*curves["ROC"]) == pytest.approx(table["ROC area"][2])
    assert auc(*curves["PR"]) == pytest.approx(table["PR area"][2], abs=0.01)
    assert (
        pytest.approx(np.sqrt(np.mean((truth - given) ** 2)))
        == one_vs_rest.overall(truth, given).RMSE
    )


@pytest.mark.parametrize(("wins", "losses"), [(8, 2), (0, 0), (5, 5), (90, 130), (0, 12)])
def test_mcnemar_matches_statsmodels(wins, losses):
    counts = [20, wins, losses, 7]
    first, second = np.repeat([1, 1, 0, 2], counts), np.repeat([1, 0, 1, 3], counts)
    expected = mcnemar(np.reshape(counts, (2, 2)), exact=True).pvalue
    assert intervals.mcnemar(np.ones_like(first), first, second) == pytest.approx(expected)
