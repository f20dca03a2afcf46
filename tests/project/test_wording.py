"""Nothing is learned by reading our own sentences, so a user's names may look like them."""

import numpy as np
import polars as pl
import pytest

from raresift.cli.incidents import show_incidents
from raresift.core.features import LEVEL, RELATION, STUCK, TIME_OF_DAY, TIME_OF_WEEK
from raresift.core.states import Tally, fit_scales
from raresift.explain.reading_wording import Reading, ReadingWording
from raresift.explain.wording import Wording
from raresift.io.columns import Column, Schema
from raresift.rows.detectors import Detector


def test_a_category_named_missing_is_not_a_missing_value():
    (scale,) = fit_scales([Tally.of(np.array([0.0] * 9 + [1.0]), categorical=True)])
    wording = Wording(Detector("state", "category", ("missing", "1 to 5")), scale)
    assert [wording.is_usual(value) for value in ("missing", None, "1 to 5")] == [True, False, False]


def test_an_entity_with_commas_is_shown_whole(capsys):
    name = "CN=a, OU=b, OU=c, OU=d, OU=e, DC=f, DC=g, DC=h"
    show_incidents(pl.DataFrame([("i", "novel", 1, 2, name, 2, 0, "why")], orient="row"))
    assert f"on {name}\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("sensor", "value", "expected", "basis", "words"),
    [
        ("flow", 61, 170, LEVEL, "61 where this pump usually has about 170"),
        ("flow", 61, 170, TIME_OF_DAY, "61 where a usual day at 12:00 has about 170"),
        ("flow", 61, 170, TIME_OF_WEEK, "61 where a Tuesday at 12:00 has about 170"),
        ("flow", 61, 170, None, "61 where this pump has had about 170 so far"),
        ("flow", 61, 61, STUCK, "stuck at 61"),
        ("flow", 56, 50, RELATION + 1, "56, 12% above the 50 expected from kwh and the other readings"),
        ("flow", -8, -2, RELATION + 1, "-8, below the -2 expected from kwh and the other readings"),
        ("kwh", 31, 12, LEVEL, "31 per hour where this pump usually has about 12"),
        ("valve", 1, 0, LEVEL, "on where off is expected"),
        ("valve", 1, 0.6, RELATION, "on, at odds with flow and the other readings"),
    ],
)
def test_a_reading_is_told_with_its_basis(sensor, value, expected, basis, words):
    roles = {"pump": "entity", "flow": "measure", "kwh": "counter", "valve": "flag"}
    wording = ReadingWording(Schema(tuple(Column(*each) for each in roles.items())), counts_steps=False)
    assert wording.comparison(Reading(sensor, value, expected, basis, 1_772_539_200_000_000)) == words
