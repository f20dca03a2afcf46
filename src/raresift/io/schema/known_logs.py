"""The logs that need no options, and the options that each stands for. Data only."""

from dataclasses import dataclass, replace

from raresift.io.columns import Severity

SURICATA, FAST_ALERTS = "Suricata", "Snort or Suricata"
_SURICATA = Severity("alert.severity", (4, 1))
_ENTRA_USER = ("userPrincipalName", "servicePrincipalName", "userId", "servicePrincipalId")


@dataclass(frozen=True)
class Tool:
    name: str
    marks: tuple[str, ...]  # sets of columns, any of which proves the tool
    kind: tuple[str, ...]  # on each line, the first that is filled
    time: tuple[str, ...]  # the first that the log has
    entity: tuple[str, ...]  # the first that tells lines apart
    severities: tuple[Severity, ...] = ()  # on each line, the first that is filled
    title: str = ""  # describes a kind that is a number
    joins_kind: bool = False  # the kind is all of `kind` together, such as a method and a status
    entity_name: str = ""  # if given, a column of this name holds each line's first filled of `entity`
    message: str = ""  # free text in which kinds are found. `kind` is then the program before it, or empty


TOOLS = (
    Tool(
        "Wazuh",
        ("rule.level rule.description agent.name", "rule.level rule.description agent.id"),
        # One Wazuh rule passes on every alert of Suricata.
        kind=("data.alert.signature", "rule.id"),
        time=("timestamp", "@timestamp"),
        entity=("agent.name", "agent.ip", "agent.id"),
        severities=(replace(_SURICATA, column="data.alert.severity"), Severity("rule.level", (0, 15))),
        title="rule.description",
    ),
    Tool(
        SURICATA,
        ("event_type alert.signature", "event_type flow_id src_ip", "event_type stats.uptime"),
        kind=("alert.signature",),
        time=("timestamp", "@timestamp"),
        entity=("src_ip",),
        severities=(_SURICATA,),
    ),
    Tool("Zeek", ("ts note msg",), ("note",), ("ts",), ("src", "id.orig_h")),
    Tool(
        "Falco",
        ("rule priority time output", "rule priority time hostname"),
        kind=("rule",),
        time=("time",),
        entity=("hostname", "output_fields.k8s.pod.name", "output_fields.container.id"),
        severities=(Severity("priority"),),
    ),
    Tool(
        "Sigma",
        ("rule_title rule_level",),
        kind=("rule_title",),
        time=("log.timestamp", "log.SystemTime", "log.EventTime", "timestamp", "@timestamp"),
        entity=("log.hostname", "log.Computer", "hostname", "Computer"),
        severities=(Severity("rule_level"),),
    ),
    Tool(
        "Sigma",
        ("rule.name rule.level rule.source",),
        kind=("rule.name",),
        time=("metadata.timestamp", "event.@timestamp"),
        entity=("event.host.name", "event.winlog.computer_name"),
        severities=(Severity("rule.level"),),
    ),
    Tool(
        "Sigma (Hayabusa)",
        ("Timestamp RuleTitle Level Computer",),
        kind=("RuleTitle",),
        time=("Timestamp",),
        entity=("Computer",),
        severities=(Severity("Level"),),
    ),
    Tool(
        "CloudTrail",
        ("eventTime eventSource eventName",),
        kind=("eventName",),
        time=("eventTime",),
        # A failed sign-in, or a call from another account, has neither of the first two.
        entity=tuple(f"userIdentity.{key}" for key in ("arn", "invokedBy", "userName", "accountId", "type")),
        entity_name="AWS principal",
    ),
    Tool(
        "Okta",
        ("published eventType actor.alternateId",),
        kind=("eventType", "outcome.result"),
        time=("published",),
        entity=("actor.alternateId",),
        severities=(Severity("severity"),),
        joins_kind=True,
    ),
    Tool(
        "Entra sign-in",  # as Azure Monitor exports them
        (
            "category resultType properties.userPrincipalName",
            "category resultType properties.servicePrincipalId",
        ),
        kind=("category", "resultType"),
        time=("properties.createdDateTime", "time"),
        entity=tuple(f"properties.{key}" for key in _ENTRA_USER),
        joins_kind=True,
        entity_name="Entra user",
    ),
    Tool(
        "Entra sign-in",  # in Log Analytics
        ("Category ResultType UserPrincipalName", "Category ResultType ServicePrincipalId"),
        kind=("Category", "ResultType"),
        time=("CreatedDateTime", "TimeGenerated", "TimeGenerated [UTC]"),
        entity=_ENTRA_USER,
        joins_kind=True,
        entity_name="Entra user",
    ),
    Tool(
        "Entra sign-in",  # from Microsoft Graph, of which only the beta has `signInEventTypes`
        ("createdDateTime userPrincipalName status.errorCode",),
        kind=("signInEventTypes", "clientAppUsed", "status.errorCode"),
        time=("createdDateTime",),
        entity=_ENTRA_USER,
        joins_kind=True,
        entity_name="Entra user",
    ),
    Tool(
        "journald",
        ("__REALTIME_TIMESTAMP MESSAGE",),
        kind=("SYSLOG_IDENTIFIER", "_COMM"),
        time=("__REALTIME_TIMESTAMP",),
        entity=("_HOSTNAME",),
        severities=(Severity("PRIORITY", (7, 0)),),
        message="MESSAGE",
    ),
    Tool(
        "Windows (Winlogbeat)",
        ("winlog.channel winlog.event_id",),
        kind=("winlog.channel", "winlog.event_id"),
        time=("@timestamp",),
        entity=("winlog.computer_name",),
        severities=(Severity("log.level"),),
        joins_kind=True,
    ),
    Tool(
        "Windows (NXLog)",
        ("Channel EventID Hostname EventTime", "Channel EventID Hostname @timestamp"),
        kind=("Channel", "EventID"),
        time=("EventTime", "@timestamp"),
        entity=("Hostname",),
        severities=(Severity("Severity"),),
        joins_kind=True,
    ),
    Tool(
        "Windows (evtx_dump)",
        ("Event.System.Channel Event.System.Computer",),
        # An id that has qualifiers is an object.
        kind=("Event.System.Channel", "Event.System.EventID", "Event.System.EventID.#text"),
        time=(
            "Event.System.TimeCreated.#attributes.SystemTime",
            "Event.System.TimeCreated_attributes.SystemTime",
        ),
        entity=("Event.System.Computer",),
        # Level 0 is "always log", which audit events have.
        severities=(Severity("Event.System.Level", levels=("5", "0", "4", "3", "2", "1")),),
        joins_kind=True,
    ),
    # Text logs, by the columns that their reader gives them.
    Tool(
        FAST_ALERTS,
        ("lines_below rule signature src_ip classification",),
        kind=("rule",),
        time=("time",),
        entity=("src_ip",),
        severities=(replace(_SURICATA, column="priority"),),
        title="signature",
    ),
    Tool(
        "web access",
        ("lines_below client method status user_agent rest",),
        kind=("method", "status"),
        time=("time",),
        entity=("client",),
        joins_kind=True,
    ),
    Tool(
        "syslog",
        ("lines_below host program facility message_id",),
        kind=("program",),
        message="message",
        time=("time",),
        entity=("host",),
        severities=(Severity("severity"),),
    ),
    Tool(
        "text",
        ("lines_below time message",),
        kind=(),
        message="message",
        time=("time",),
        entity=("entity",),
        severities=(Severity("severity"),),
    ),
)
