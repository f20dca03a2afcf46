"""The line that a person is paged with. The incident is made up."""

from types import SimpleNamespace

from raresift.incidents.record_text import incident_text
from raresift.incidents.urgency import Urgency


def text_of(reason, notable):
    incident = SimpleNamespace(
        id="incident:web@1", status="novel", reason=reason, entities=["web"], when="", fields={}
    )
    return incident_text(incident, Urgency(9, None, notable), [])


def test_what_varies_in_a_kind_is_an_ellipsis():
    assert "sshd: Accepted for … from …: 1 alert." in text_of("sshd: Accepted for <*> from <*>: 1 alert", [])


def test_a_long_kind_is_named_once():
    long = "mailer: refused" + " field=<*>" * 50
    text = text_of(f"new: {long}: 1 alert", [long, "cron: started"])
    assert text.count("mailer") == 1 and "Also cron: started." in text
    assert text_of("new: other", [long, long + " twin"]).count("mailer") == 1
