import numpy as np
import pyagrum
import pytest
import reference

from raresift.core.arrays import softmax
from raresift.core.evidence import Evidence
from raresift.core.inference import gap_beliefs, log_joint

pytestmark = pytest.mark.parametrize("seed", range(30))


def drawn(seed, gaps=0.4):
    rng = np.random.default_rng(seed)
    network = reference.random_network(rng)
    return network, reference.random_states(rng, reference.sizes(network), 12, gaps)


def test_probabilities_and_likelihoods_equal_enumeration(seed):
    network, states = drawn(seed)
    expected = np.log([reference.joint(network, row) for row in states])
    np.testing.assert_allclose(log_joint(network, states), expected, atol=1e-9, rtol=0)


def test_inferred_values_equal_enumeration(seed):
    network, states = drawn(seed, gaps=0.6)
    checked = 0
    for detector, rows, beliefs in gap_beliefs(network, states):
        expected = [reference.belief(network, states[row], detector) for row in rows]
        np.testing.assert_allclose(beliefs, expected, atol=1e-9, rtol=0)
        checked += len(rows)
    assert checked == (states < 0).sum()


def test_evidence_adds_up_to_the_log_odds(seed):
    network, states = drawn(seed, gaps=0)
    joint = log_joint(network, states)
    evidence = Evidence.of(network, usual=states[0], event_class=1)
    terms = evidence.terms(states)
    np.testing.assert_allclose(evidence.start + terms.sum(axis=1), joint[:, 1] - joint[:, 0], atol=1e-9)
    np.testing.assert_allclose(terms[0], 0, atol=1e-12)


def test_information_with_the_class_equals_enumeration(seed):
    network, states = drawn(seed)
    for detector, information in enumerate(network.class_information()):
        joint = np.zeros((len(network.log_prior), reference.sizes(network)[detector]))
        for c, full, probability in reference.completions(network, [-1] * states.shape[1]):
            joint[c, full[detector]] += probability
        independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        assert information == pytest.approx((joint * np.log(joint / independent)).sum(), abs=1e-9)


def test_pyagrum_agrees_given_the_same_tables(seed):
    network, states = drawn(seed)
    peer = pyagrum.BayesNet()
    peer.add(pyagrum.RangeVariable("class", "", 0, len(network.log_prior) - 1))
    peer.cpt("class").fillWith(np.exp(network.log_prior).tolist())
    for i, size in enumerate(reference.sizes(network)):
        peer.add(pyagrum.RangeVariable(f"x{i}", "", 0, int(size) - 1))
    for i, parent in enumerate(network.parents):
        if parent >= 0:
            peer.addArc(f"x{parent}", f"x{i}")
        peer.addArc("class", f"x{i}")
        peer.cpt(f"x{i}").fillWith(np.exp(network.log_tables[i]).ravel().tolist())
    for row, ours in zip(states, softmax(log_joint(network, states)), strict=True):
        engine = pyagrum.LazyPropagation(peer)
        engine.setEvidence({f"x{i}": int(state) for i, state in enumerate(row) if state >= 0})
        np.testing.assert_allclose(ours, engine.posterior("class").toarray(), atol=1e-9)
