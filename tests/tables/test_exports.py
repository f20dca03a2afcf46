"""Exports as tools write them. Unless a test says otherwise, times start at 2026-03-17 09:00 UTC."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl
import pytest
import xlsxwriter

from raresift import Project
from raresift.errors import InputError
from raresift.io.columns import ReadOptions
from tables.support import loaded, saved, schema_of, taken_in, to_score, utc, windows_of

EXPORTS = Path(__file__).parent / "exports"
NINE = utc("2026-03-17 09:00")
WAZUH = "rule.description|timestamp|agent.name"


def log(columns: str) -> dict[str, Any]:
    return dict(zip(("detector", "time", "entity"), columns.split("|"), strict=True))


LOGS = {
    "log_date_and_time_apart.csv": ("EventId|Date|Component", 36, "'Date' and 'Time' as one time"),
    "log_compact_date_and_time.csv": ("EventId|Time|Component", 36, "'260317' as year, month and day"),
    "kibana_dash_as_alert.csv": ("rule.name|@timestamp|source.ip", 15, "Skipped 45 lines"),
    "zeek_notice.log": ("note|ts|id.orig_h", 36, ""),
    "event_viewer_unnamed_message.csv": ("Event ID|Date and Time|Source", 24, ""),
    "falco_with_banner.log": ("rule|time|hostname", 36, "skipped 2 lines above the first record"),
    "powershell_json_dates.json": ("Id|TimeCreated|MachineName", 36, ""),
    "windows_keys_by_case_same_line.jsonl": ("EventID|UtcTime|Computer", 36, "named 'ProcessId (2)'"),
    "wazuh_one_cut_line.jsonl": (WAZUH, 36, "skipped 1 damaged line (21)"),
    "log_still_being_written.jsonl": (WAZUH, 36, "skipped the last line, line 61"),
    "wazuh_one_bad_byte.jsonl": (WAZUH, 36, "bytes that are not text"),
}
TABLES: dict[str, tuple[dict[str, Any], int, dict[str, str], str]] = {
    "blank_means_normal.csv": ({}, 400, {"errorCode": "category"}, ""),
    "event_id_as_count.csv": ({}, 400, {"EventID": "category", "DestinationPort": "category"}, ""),
    "grafana_units.csv": ({"time": "Time"}, 60, {"Supply temp": "measure"}, "'Supply temp' in \u00b0C"),
    "historian_long_outage.csv": ({"time": "Timestamp"}, 60, {"FT101.PV": "measure"}, "36 in 'FT101.PV'"),
    "historian_status_words.csv": ({"time": "Timestamp"}, 60, {}, "'I/O Timeout' in 'PT102.PV' (first at"),
    "elastic_hits.json": ({}, 60, {"host": "category", "@timestamp": "time"}, "listed under 'hits.hits'"),
    "wincc_tags.csv": (
        {"time": "TimeString", "entity": "VarName"},
        60,
        {"Time_ms": "context", "VarValue": "measure"},
        "--detector 'VarName' --value 'VarValue'",
    ),
    "wincc_count_row.csv": ({"time": "TimeString", "entity": "VarName"}, 61, {}, "footer '$RT_COUNT$'"),
    "unlabelled_total_row.csv": ({}, 60, {}, "Skipped the totals"),
    "toa5_logger.dat": ({"time": "TIMESTAMP"}, 60, {"BattV": "measure", "AirT_Avg": "measure"}, ""),
    "influx_annotated.csv": ({"time": "_time", "entity": "pump"}, 60, {"_value": "measure"}, ""),
    "cic_repeated_column.csv": ({"ignore": "Label"}, 60, {}, "identical copy of 'Fwd Header Length'"),
    "cic_infinity.csv": ({"ignore": "Label"}, 60, {"Flow Bytes/s": "measure"}, "read infinity as"),
    "offset_in_header.csv": ({"time": "Date Time, GMT-05:00"}, 60, {}, ""),
}
REFUSED = {
    "cic_12_hour_clock.csv": ({"time": "Timestamp", "entity": "Source IP"}, "12-hour clock with no AM or PM"),
    "no_header_flows.csv": ({}, "line 1 looks like data and not a header"),
    "snort_no_year.jsonl": (log("msg|timestamp|src_addr"), "has no year.*--year"),
}


@pytest.mark.parametrize("name", LOGS)
def test_logs(name: str, caplog: pytest.LogCaptureFixture) -> None:
    columns, rows, said = LOGS[name]
    frame = windows_of(EXPORTS / name, **log(columns))
    assert frame.height == rows
    assert frame[0, 1] == (utc("2026-03-17 14:00") if columns == WAZUH else NINE)
    assert said in caplog.text


@pytest.mark.parametrize("name", ["zeek_notice.log", "falco_with_banner.log", "wazuh_one_cut_line.jsonl"])
def test_logs_that_need_no_options(name: str) -> None:
    assert windows_of(EXPORTS / name).equals(windows_of(EXPORTS / name, **log(LOGS[name][0])))


@pytest.mark.parametrize("name", TABLES)
def test_tables(name: str, caplog: pytest.LogCaptureFixture) -> None:
    options, rows, roles, said = TABLES[name]
    schema, (frame,) = taken_in(EXPORTS / name, **options)
    assert frame.height == rows
    assert {name: schema.find(name).role for name in roles} == roles
    assert said in caplog.text
    assert to_score(EXPORTS / name, schema).equals(frame)
    if rows == 60:
        in_parts, frames = taken_in(EXPORTS / name, cells=150, **options)
        assert in_parts == schema
        assert pl.concat(frames).equals(frame)


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_known_is_refused(name: str) -> None:
    options, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        loaded(EXPORTS / name, **options)


def test_values() -> None:
    assert loaded(EXPORTS / "grafana_units.csv").row(0)[1:] == (57.3, 4.16, 0.523)
    assert loaded(EXPORTS / "offset_in_header.csv")[0, 1] == utc("2026-03-17 14:00")
    assert [c.name for c in schema_of(EXPORTS / "influx_annotated.csv").detectors] == ["_value", "pump"]
    speeds = loaded(EXPORTS / "cic_infinity.csv")["Flow Bytes/s"]
    assert speeds[7] == speeds[31] > speeds.sort()[-3]
    lines = loaded(EXPORTS / "wazuh_one_bad_byte.jsonl")
    assert (lines["note"][3], lines["full_log"][33]) == ("Z\u00fcrich", "entr\\xe9 33")
    windows = loaded(EXPORTS / "windows_keys_by_case_same_line.jsonl", **log("EventID|UtcTime|Computer"))
    assert windows.row(1)[3:] == ("4", "1001")
    events = loaded(EXPORTS / "event_viewer_unnamed_message.csv", **log("Event ID|Date and Time|Source"))
    assert events["column 6"][0].startswith("Entry 0.")


def test_times() -> None:
    def times(name: str, time: str, **options: Any) -> pl.Series:
        return loaded(EXPORTS / name, ReadOptions(**options), time=time)[time.replace(",", "+")]

    assert times("log_date_and_time_apart.csv", "Date,Time")[-1] == utc("2026-03-17 09:59")
    assert times("hour_only_time.csv", "DATETIME", date_format="%d/%m/%y %H")[-1] == utc("2026-03-14 11:00")
    assert times("snort_no_year.jsonl", "timestamp", year=2026)[0] == utc("2026-03-17 09:00:00.25")
    for pattern in ("%Y-%m-%d %H:%M:%S.%f %Z", None):
        assert times("splunk_zone_name.json", "result._time", date_format=pattern)[0] == utc(
            "2026-03-17 08:00"
        )


def test_the_rare_rows_come_first() -> None:
    with Project.create("ids", EXPORTS / "event_id_as_count.csv") as project:
        assert set(project.score().top_k(2, by="novelty")["id"]) == {"118", "204"}
        assert {card.id for card in project.queue(3)} >= {"118", "204"}  # One card explores.
    with Project.create("blanks", EXPORTS / "blank_means_normal.csv") as project:
        coded = pl.read_csv(EXPORTS / "blank_means_normal.csv")["errorCode"].is_not_null()
        ranks = project.score()["novelty"].rank(descending=True)
        assert ranks.filter(coded).to_numpy().max() <= 60
        quiet = to_score(saved('{"a": 1, "b": 1}\n', "april.jsonl"), project.schema)
        assert quiet["errorCode"].to_list() == ["(blank)"]


def test_parquet_types_that_polars_lacks() -> None:
    offsets = loaded(EXPORTS / "pyarrow_offset.parquet")  # in the zone +05:30
    assert offsets["s.t"][0] == offsets["l"][0][0] == utc("1970-01-01")
    assert loaded(EXPORTS / "pyarrow_json.parquet", context="j")["j"].to_list() == ['{"a":1}', "2"]
    assert loaded(EXPORTS / "pandas_periods.parquet", time="p")["p"][1] == utc("2026-04-01")


def test_a_partitioned_folder_keeps_its_columns() -> None:
    paths = [saved(b"", f"site={site}/0.parquet") for site in ("north", "far%20south")]
    for path in paths:
        pl.DataFrame({"x": [1, 2]}).write_parquet(path)
    assert loaded(paths)["site"].to_list() == ["north", "north", "far south", "far south"]
    assert loaded(".").equals(loaded(paths[::-1]))


def test_durations_in_workbooks_are_seconds() -> None:
    assert loaded(EXPORTS / "durations.ods")["d"].to_list() == [300, 108_001.5]
    with xlsxwriter.Workbook("m.xlsx", {"default_date_format": "[h]:mm:ss"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Date", "Time", "Downtime"])
        for row, hours in enumerate((0.5, 30, 2_000), 1):
            sheet.write(row, 0, 46_098, book.add_format({"num_format": "dd/mm/yyyy"}))
            sheet.write_row(row, 1, [timedelta(hours=9), timedelta(hours=hours)])
    frame = loaded("m.xlsx", time="Date")
    assert (frame["Date+Time"][0], frame["Downtime"].to_list()) == (NINE, [1_800, 108_000, 7_200_000])
