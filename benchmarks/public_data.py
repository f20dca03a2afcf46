"""The public data that the figures are measured on. README.md says where to get it, and in what form."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

TABLES = (
    "ait_alert_counts,ann_thyroid,asd_servers,drebin_android,hdfs_blocks,internet_ads,mammography,"
    "nsl_kdd,nsl_kdd_break_ins,thyroid_sick,unsw_backdoor,yeast"
)
TABLES_WITH_TIME = "ait_alert_counts,asd_servers,skab"
SERIES = "smd,asd,batadal,taxi,machine_temp,ambient_temp,art_daily"
FLOODS_AND_SCANS = (
    *("neptune", "smurf", "back", "teardrop", "pod", "land", "apache2", "processtable", "mailbomb"),
    *("udpstorm", "satan", "ipsweep", "portsweep", "nmap", "mscan", "saint"),
)


@dataclass(frozen=True)
class PublicLog:
    publisher: str
    detector: str = "kind"
    time: str = "time"
    entity: str = "entity"
    site_of: str = ""  # a file with several sites, whose entities are named site/host
    cards: int = 30
    is_daily: bool = True


LOGS = {
    **{
        site: PublicLog("AIT", "alert", site_of="ait_alert_log")
        for site in ("fox", "russellmitchell", "shaw", "wardbeck")
    },
    "ait_wazuh": PublicLog("AIT", "rule.description", "@timestamp", "agent.ip"),
    "ait_suricata": PublicLog("AIT", "data.alert.signature", "@timestamp", "agent.ip"),
    "dedale_sigma": PublicLog("DEDALE", "rule_title", "log.timestamp", "log.hostname"),
    "bgl": PublicLog("loghub", "alert", cards=150),
    **{name: PublicLog("Honeynet Project") for name in ("snort", "access", "syslog")},
    "cloudtrail": PublicLog("SANS", "eventName", "eventTime", "principal", is_daily=False),
    "sysmon": PublicLog("JPCERT/CC", is_daily=False),
    "turbines": PublicLog("Leahy"),
}


def find(folder: Path, name: str) -> Path:
    for ending in ("csv", "csv.gz", "jsonl.gz"):
        if path := next(folder.rglob(f"{name}.{ending}"), None):
            return path
    raise SystemExit(f"There is no {name} in or below {folder}. See benchmarks/README.md.")


def read_table(folder: Path, name: str) -> pl.DataFrame:
    if name == "nsl_kdd_break_ins":
        return break_ins(read_table(folder, "nsl_kdd"))
    table = pl.read_csv(find(folder, name), infer_schema_length=None)
    if name == "asd_servers":  # It numbers its steps, which are five minutes long.
        return table.with_columns(pl.col("time") * 300 + 1_600_000_200)
    return table


def break_ins(table: pl.DataFrame) -> pl.DataFrame:
    """A few floods and scans stay in as normal rows, so that what is rare is not always an event."""
    is_decoy = pl.col("truth_kind").is_in(FLOODS_AND_SCANS)
    decoys = table.filter(is_decoy).gather_every(20).with_columns(pl.col("truth") * 0)
    return pl.concat([table.filter(~is_decoy), decoys])
