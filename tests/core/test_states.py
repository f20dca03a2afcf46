import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raresift.core.constants import STATE_BUDGET
from raresift.core.keys import fingerprint
from raresift.core.novelty import Threshold
from raresift.core.states import MISSING, Tally, fit_scales, sizes_of
from raresift.errors import InputError


def scale_of(values):
    return fit_scales([Tally.of(np.array(values, float))])[0]


@pytest.mark.parametrize("values", [[0, 1], [0, 0], [1, 1], [np.nan]])
def test_a_flag_has_exactly_two_states(values):
    assert scale_of(values).states(np.array([0, 1, np.nan])).tolist() == [0, 1, MISSING]


@pytest.mark.parametrize("others", [np.arange(1, 11), np.arange(-5, 6) + 0.5, [1e-300]])
def test_zero_keeps_a_state_to_itself(others):
    scale = scale_of([*[0] * 99_000, *others])
    assert scale.states(np.zeros(1))[0] not in scale.states(np.array(others, float))


def test_values_one_bit_apart_leave_no_state_empty():
    low = 0.3
    values = [low, np.nextafter(low, 1), np.nextafter(np.nextafter(low, 1), 1)]
    assert scale_of(values * 10).rows.tolist() == [10, 10, 10]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, unique=True))
def test_any_numbers_give_ascending_cuts_and_no_empty_state(values):
    scale = scale_of(values)
    assert (scale.cuts[1:] > scale.cuts[:-1]).all()
    assert np.bincount(scale.states(np.array(values))).tolist() == scale.rows.tolist()
    assert scale.rows.all()


def test_cuts_are_dense_in_both_tails():
    rows = scale_of(np.arange(1, 10_001)).rows
    assert rows[:3].tolist() == rows[::-1][:3].tolist() == [10, 15, 25]


def test_a_very_wide_table_gets_coarser_states():
    sizes = sizes_of(fit_scales([Tally.of(np.arange(1.0, 500))] * 1000))
    assert sizes.min() >= 5 and sizes.sum() <= STATE_BUDGET


def test_fingerprints_tell_patterns_apart_and_never_change():
    flags = (np.arange(2**16)[:, None] >> np.arange(16) & 1).astype(float)
    assert len(set(fingerprint(flags))) == 2**16
    twins = fingerprint(np.array([[0.0, np.nan], [-0.0, -np.nan], [0.0, 0.0]]))
    assert twins[0] == twins[1] != twins[2]
    # The first output of SplitMix64 from seed 0.
    assert fingerprint(np.zeros((1, 1)))[0] == 0xE220A8397B1DCDAF


@pytest.mark.parametrize(
    ("novelty", "share", "expected"),
    [
        ([1, 2, 3, 4], None, 4),
        ([1, 2, 2, 2, 2, 3], 0.5, 2),  # tied rows are all kept
        ([0] * 19 + [5], None, 5),  # rows of zero novelty all go
        ([0, 1], 0, 0),
    ],
)
def test_threshold_from_a_share(novelty, share, expected):
    assert Threshold(share).on(np.array(novelty, float)) == expected


@pytest.mark.parametrize("given", ["high", -1, "100%", "nan", "inf"])
def test_nonsense_thresholds_are_refused(given):
    with pytest.raises(InputError, match="not a threshold"):
        Threshold.parse(given)
