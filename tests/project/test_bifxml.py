from xml.etree import ElementTree

import numpy as np
import polars as pl
import pyagrum
import pytest
import samples

from raresift import RaresiftError
from raresift.simulation.demo_data import demo_alerts

NAMES = {"port_scan": 'port <scan> & "more"', "new_admin": "нов's админ", "failed_logins": "class"}
CLASSES = ["Red & quiet", "Green", "Amber"]


def outcomes(path):
    variables = ElementTree.parse(path).iter("VARIABLE")
    return {v.findtext("NAME"): [outcome.text for outcome in v.iter("OUTCOME")] for v in variables}


def state_named(value, names):
    """Find a value's state from the names alone, as a reader of the file would."""
    for name in names:
        words = name.split()
        if isinstance(value, str) or len(words) == 1:
            fits = name == str(value)
        elif words[0].isdigit():
            fits = int(words[0]) <= value <= (np.inf if words[2] == "more" else int(words[2]))
        else:
            fits = (words[0] != "above" or value > float(words[1])) and (
                "up" not in words or value <= float(words[-1])
            )
        if fits:
            return name
    raise AssertionError(f"{value} is in none of {names}")


@pytest.mark.xdist_group("pgmpy")
def test_pyagrum_and_pgmpy_give_our_probabilities(create, alerts, method, tmp_path):
    from pgmpy.inference import VariableElimination  # slow, and only one worker needs it
    from pgmpy.readwrite import XMLBIFReader

    table = alerts.with_columns(truth=pl.col("truth") * (1 + pl.col("port_scan")), never=0).rename(NAMES)
    project = create(table, method=method, classes=CLASSES)
    samples.answer(project, table, 50)
    project.tune(threshold=0)
    path = tmp_path / "net.bifxml"
    project.export(path)
    states = outcomes(path)
    target = next(iter(states))
    assert states[target] == CLASSES and set(states) - {target} == set(table.columns) - {"row", "truth"}
    assert states["protocol"] == ["icmp", "tcp", "udp"] and states["class"][:2] == ["0", "1"]
    assert "DOCTYPE" not in path.read_text("utf-8") and "PROPERTY" not in path.read_text("utf-8")

    rng = np.random.default_rng(0)
    rows = table.drop("row", "truth").head(16)
    rows = pl.DataFrame(
        [column.clone().scatter(np.flatnonzero(rng.random(8) < 0.4), None) for column in rows]
    )
    ours = project.score(rows).select(f"probability_{name}" for name in CLASSES).to_numpy()
    agrum, pgmpy = pyagrum.loadBN(str(path)), VariableElimination(XMLBIFReader(str(path)).get_model())
    for row, expected in zip(rows.iter_rows(named=True), ours, strict=True):
        evidence = {
            name: state_named(value, states[name]) for name, value in row.items() if value is not None
        }
        engine = pyagrum.LazyPropagation(agrum)
        engine.setEvidence(evidence)
        np.testing.assert_allclose(engine.posterior(target).toarray(), expected, atol=1e-6)
        np.testing.assert_allclose(
            pgmpy.query([target], evidence, show_progress=False).values, expected, atol=1e-6
        )


def test_with_time_it_is_one_step_and_says_so(create, tmp_path, caplog):
    project = create(demo_alerts().head(600), time="time", entity="host")
    with pytest.raises(RaresiftError, match="nothing to export"):
        project.export(tmp_path / "net.bifxml")
    project.tag("300", "interesting")
    project.export(tmp_path / "net.bifxml")
    assert "network of one step" in (tmp_path / "net.bifxml").read_text("utf-8") and "one step" in caplog.text
    assert "upload_mb since the last row" in pyagrum.loadBN(str(tmp_path / "net.bifxml")).names()
