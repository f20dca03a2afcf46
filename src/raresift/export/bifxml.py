"""The network as plain XMLBIF 0.3, the form that pyAgrum, pgmpy and Weka all load."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Comment, Element, ElementTree, SubElement, indent

import numpy as np

from raresift.core.arrays import Floats
from raresift.core.network import Network
from raresift.core.states import BELOW_ZERO
from raresift.disk import staged
from raresift.explain.wording import Wording
from raresift.store.overwriting import check_output, unless_it_opens_with

ONE_STEP = (
    "This is the Bayesian network of one step. The chain that links an entity's rows is not part of it."
)
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")

unless_network = unless_it_opens_with(
    rb'<\?xml[^>]*>\s*<BIF VERSION="0.3">\s*<NETWORK>\s*<NAME>raresift(_one_step)?</NAME>'
)


def write(
    path: Path,
    network: Network,
    classes: Sequence[str],
    wordings: Sequence[Wording],
    chained: bool,
    force: bool,
) -> None:
    check_output(path, unless_network, force)
    *names, class_name = _distinct([*(wording.detector.name + wording.unit for wording in wordings), "class"])
    states = [_states(wording) for wording in wordings]
    orders = [list(named) for named in states]

    root = Element("BIF", VERSION="0.3")
    net = SubElement(root, "NETWORK")
    SubElement(net, "NAME").text = "raresift_one_step" if chained else "raresift"
    if chained:
        net.append(Comment(f" {ONE_STEP} "))
    for name, outcomes in zip(
        [class_name, *names], [classes, *(named.values() for named in states)], strict=True
    ):
        variable = SubElement(net, "VARIABLE", TYPE="nature")
        SubElement(variable, "NAME").text = name
        for outcome in _distinct(outcomes):
            SubElement(variable, "OUTCOME").text = outcome
    _define(net, class_name, [], network.log_prior)
    for i, (parent, table) in enumerate(zip(network.parents, network.log_tables, strict=True)):
        given, rows = ([class_name, names[parent]], orders[parent]) if parent >= 0 else ([class_name], [0])
        _define(net, names[i], given, table[:, rows][:, :, orders[i]])
    indent(root)
    with staged(path) as draft:
        ElementTree(root).write(draft, encoding="UTF-8", xml_declaration=True)


def _define(net: Element, name: str, given: Sequence[str], log_table: Floats) -> None:
    definition = SubElement(net, "DEFINITION")
    SubElement(definition, "FOR").text = name
    for parent in given:
        SubElement(definition, "GIVEN").text = parent
    SubElement(definition, "TABLE").text = " ".join(map(repr, np.exp(log_table).ravel().tolist()))


def _distinct(names: Iterable[str]) -> list[str]:
    """XML cannot hold control characters, and its readers fold white space, which can make names alike."""
    found: dict[str, None] = {}
    for name in names:
        name = " ".join(_NOT_XML.sub(" ", name).split()) or "_"
        while name in found:
            name += "_"
        found[name] = None
    return list(found)


def _states(wording: Wording) -> dict[int, str]:
    """State numbers with their names, in ascending order of value."""
    detector, scale = wording.detector, wording.scale
    if scale.size == 1 and detector.kind != "category":
        return {0: "any"}
    if detector.kind == "flag":
        return {0: "0", 1: "1"}
    if detector.kind == "category":
        own = scale.size if len(detector.names) == scale.size else scale.size - 1
        named = dict(sorted(enumerate(detector.names[:own]), key=lambda state: state[1]))
        return named if own == scale.size else named | {own: "(any other)"}
    edges = [-math.inf, *scale.cuts.tolist(), math.inf]
    return {state: _range(wording, edges[state], edges[state + 1]) for state in range(scale.size)}


def _range(wording: Wording, above: float, up_to: float) -> str:
    detector = wording.detector
    if detector.kind == "level":
        return (
            " or ".join(name for code, name in enumerate(detector.names) if above < code <= up_to) or "(none)"
        )
    if up_to == 0 and (above == BELOW_ZERO or (above == -math.inf and wording.scale.low >= 0)):
        return "0"
    if detector.kind == "count":
        first = 0 if above == -math.inf else math.floor(above) + 1
        if up_to == math.inf:
            return f"{first} or more"
        return str(first) if first == math.floor(up_to) else f"{first} to {math.floor(up_to)}"
    lower = "from 0" if above == BELOW_ZERO else f"above {above!r}".removesuffix(".0")
    upper = "below 0" if up_to == BELOW_ZERO else f"up to {up_to!r}".removesuffix(".0")
    return " ".join([lower] * (above > -math.inf) + [upper] * (up_to < math.inf)) or "any"
