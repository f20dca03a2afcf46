import re
from xml.etree import ElementTree

import samples

MARKUP = "<img src=x onerror=alert(1)> & $1$"


def test_what_a_notebook_shows_is_well_formed_and_keeps_text_as_text(create, alerts):
    table = alerts.rename({"upload_mb": MARKUP})
    project = create(table)
    cards = project.queue(30)
    card = next(card for card in cards if MARKUP in card.reason)
    before = project.explain(card.id)
    samples.answer(project, table, 30)
    for shown in (project, cards, card, before, project.explain(card.id)):
        html = shown._repr_html_()
        assert MARKUP in "".join(ElementTree.fromstring(html).itertext()) and not re.search("<img", html)
