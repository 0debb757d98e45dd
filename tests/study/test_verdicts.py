"""The verdict rule, against hand-worked cases, SciPy and simulated coverage."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy import stats

from solisom.study import page
from solisom.study.verdicts import judge

pytestmark = pytest.mark.filterwarnings("error")

ONE_TO_SIX = [1, 2, 3, 4, 5, 6]
UNIT_COUNTS = [6, 9, 12, 20, 40]


@pytest.mark.parametrize(
    ("limits", "expected_outcome", "expected_limit"),
    [
        ({"at_most": 6}, "holds", "at most 6"),
        ({"at_least": 1, "at_most": 7}, "holds", "1 to 7"),
        ({"at_most": 5.9}, "inconclusive", "at most 5.9"),
        ({"at_least": 6}, "inconclusive", "at least 6"),
        ({"at_least": 3, "at_most": 4}, "inconclusive", "3 to 4"),
        ({"at_least": 6.1}, "fails", "at least 6.1"),
        ({"at_least": 0, "at_most": 0.9}, "fails", "0 to 0.9"),
    ],
)
def test_interval_of_median_of_six_is_their_range(limits, expected_outcome, expected_limit):
    verdict = judge(ONE_TO_SIX, **limits)
    assert (verdict.effect, verdict.low, verdict.high) == (3.5, 1, 6)
    assert (verdict.outcome, verdict.limit) == (expected_outcome, expected_limit)


@pytest.mark.parametrize("limits", [{"at_most": 5.5}, {"at_least": 5.5}])
def test_agreement_is_binomial_probability_for_median(limits):
    # The median of seven draws is below 5.5 if at least four of them are.
    expected = stats.binom.sf(3, 7, 5 / 7)
    assert judge(np.arange(1, 8), **limits).agreement == pytest.approx(expected, abs=0.025)


def test_success_rate_without_failures_has_positive_width():
    verdict = judge([True] * 10, np.mean, at_least=0.9)
    assert (verdict.low, verdict.high) == pytest.approx((0.025 ** (1 / 10), 1))
    assert verdict.outcome == "inconclusive"


def test_interval_of_mean_matches_student_interval():
    values = np.random.default_rng(0).normal(size=12)
    verdict = judge(values, np.mean, at_most=0)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (verdict.low, verdict.high) == pytest.approx(expected, abs=0.25 * stats.sem(values))


def test_interval_of_many_units_matches_scipy_bootstrap():
    values = np.random.default_rng(0).lognormal(size=300)
    verdict = judge(values, stats.gmean, at_most=1)
    expected = stats.bootstrap([values], stats.gmean, method="percentile", random_state=1)
    assert (verdict.low, verdict.high) == pytest.approx(expected.confidence_interval, abs=0.015)


@pytest.mark.parametrize("unit_count", UNIT_COUNTS)
@pytest.mark.parametrize(
    ("statistic", "distribution", "true_effect", "min_coverage"),
    [
        (np.median, stats.norm(), 0, 0.92),
        (np.median, stats.expon(), np.log(2), 0.92),
        (np.mean, stats.norm(), 0, 0.92),
        # Like Student's interval, that of a skewed mean covers too rarely.
        (np.mean, stats.expon(), 1, 0.85),
    ],
)
def test_simulated_coverage(statistic, distribution, true_effect, min_coverage, unit_count):
    samples = distribution.rvs((500, unit_count), random_state=unit_count)
    verdicts = [
        judge(sample, statistic, at_most=0, seed=index) for index, sample in enumerate(samples)
    ]
    coverage = np.mean([verdict.low <= true_effect <= verdict.high for verdict in verdicts])
    assert min_coverage <= coverage < 0.995


@pytest.mark.parametrize("unit_count", UNIT_COUNTS)
@pytest.mark.parametrize("statistic", [np.mean, np.median])
def test_coverage_of_binary_units_over_all_samples(statistic, unit_count):
    success_counts = np.arange(unit_count + 1)
    verdicts = [
        judge(np.arange(unit_count) < count, statistic, at_least=0.5) for count in success_counts
    ]
    for rate in [0.03, 0.2, 0.45, 0.55, 0.7, 0.9, 0.99]:
        true_effect = rate if statistic is np.mean else round(rate)
        is_covered = [verdict.low <= true_effect <= verdict.high for verdict in verdicts]
        assert stats.binom.pmf(success_counts, unit_count, rate) @ is_covered >= 0.95


def test_rows_of_data_frame_are_resampled_whole():
    baseline = np.array([1, 10, 100, 1e3, 1e4, 1e5])
    pairs = pd.DataFrame({"method": baseline / 2, "baseline": baseline}, index=list("abcdef"))
    verdict = judge(pairs, lambda rows: rows.method.sum() / rows.baseline.sum(), at_most=0.6)
    assert (verdict.outcome, verdict.low, verdict.high) == ("holds", 0.5, 0.5)


def test_statistic_without_axis_parameter_gives_same_verdict():
    values = pd.Series(np.random.default_rng(0).normal(size=15), index=range(5, 20))
    assert judge(values, lambda sample: np.median(sample), at_most=0) == judge(values, at_most=0)


@pytest.mark.parametrize(
    ("units", "control", "expected"),
    [
        (ONE_TO_SIX, ONE_TO_SIX, "inconclusive"),
        (ONE_TO_SIX, [20] * 6, "holds"),
        (ONE_TO_SIX, [np.nan] * 6, "holds"),
        ([20] * 6, ONE_TO_SIX, "fails"),
    ],
)
def test_passing_control_makes_only_a_pass_inconclusive(units, control, expected):
    verdict = judge(units, at_most=10, control=control)
    assert verdict.outcome == expected
    assert ("control" in verdict.reason) == (expected == "inconclusive")


@pytest.mark.parametrize(
    ("units", "statistic", "expected_reason"),
    [
        ([], np.median, "has 0"),
        ([20] * 5, np.median, "has 5"),
        ([20] * 9 + [np.nan], np.median, "undefined"),
        ([20] * 9 + [0], lambda sample: 20 if sample.min() == 0 else np.nan, "undefined"),
    ],
)
def test_few_units_or_nan_are_inconclusive(units, statistic, expected_reason):
    verdict = judge(units, statistic, at_most=10)
    assert verdict.outcome == "inconclusive"
    assert expected_reason in verdict.reason
    assert np.isnan([verdict.low, verdict.high, verdict.agreement]).all()


def test_infinite_effect_is_decided():
    assert judge([20] + [np.inf] * 5, at_most=10).outcome == "fails"


@pytest.mark.parametrize(
    ("units", "limits", "message"),
    [
        (ONE_TO_SIX, {}, "one of them finite"),
        (ONE_TO_SIX, {"at_least": 2, "at_most": 1}, "at_least=2, at_most=1"),
        (ONE_TO_SIX, {"at_most": np.nan}, "at_most=nan"),
        (np.ones((6, 2)), {"at_most": 1}, r"shape \(6, 2\)"),
    ],
)
def test_invalid_arguments_raise(units, limits, message):
    with pytest.raises(ValueError, match=message):
        judge(units, **limits)


def test_show_verdict_displays_each_variant(monkeypatch):
    outputs = []
    monkeypatch.setattr(page, "display", lambda bundle, raw: outputs.append(bundle["text/html"]))
    verdicts = [judge([1.004] * 6, at_most=2), judge([np.nan] * 6, at_most=2)]
    claims = pd.DataFrame(map(asdict, verdicts)).assign(
        key="speed",
        claim="It is fast",
        measure="time ratio",
        variant=["printed", "balanced"],
        outcome=["holds only if", "inconclusive"],
        condition=["n < 5", ""],
    )
    page.show_verdict(claims, "speed")
    cells = BeautifulSoup(outputs[0], "html.parser").select("#speed td")
    assert [cell.text for cell in cells] == [
        "printed",
        "holds only if n < 5",
        "Measured: time ratio, 1.004 (1.004 to 1.004). Limit: at most 2. "
        "The whole interval is within the limit. Agreement of resamples: 100%.",
        "balanced",
        "inconclusive",
        "Measured: time ratio, undefined. Limit: at most 2. The measure is undefined.",
    ]
    with pytest.raises(ValueError, match="key='size'"):
        page.show_verdict(claims, "size")
