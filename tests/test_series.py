"""Users' time series: each way to give one, and each way in which one is refused."""

import copy
import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ocean_envs.core.series import Data, read_series

TIME = np.arange("2024-01-12T22", "2024-01-13T02", dtype="M8[h]")
ARRAYS = {"time": TIME, "load": [1.5, 2, 1234.5, 0], "price": [0.25, -0.1, 0.3, 0.3]}
CLEAN = read_series(ARRAYS)
FILE = """time,load,price
2024-01-12 22:00,1.5,0.25
2024-01-12 23:00,2,-0.1
2024-01-13 00:00,1234.5,0.3
2024-01-13 01:00,0,0.3
"""
GERMAN = FILE.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, columns=("load", "price"), **options):
        path = tmp_path / "site.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_series(path, columns, **options)

    return read


def dated(style):
    text = FILE
    for time in TIME.astype("M8[s]").tolist():
        text = text.replace(f"{time:%Y-%m-%d %H:%M}", time.strftime(style))
    return text


SAVED = {
    "clean": FILE,
    "semicolons and decimal commas": GERMAN,
    "thousands": GERMAN.replace("1234,5", "1.234,5"),
    "quoted thousands": FILE.replace("1234.5", '"1,234.5"'),
    "tabs": FILE.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + FILE.replace("\n", "\r\n"),
    "empty rows": "\n" + FILE.replace("\n", "\n,,\n\n"),
    "title": "Load, in January\nexported 1.2.2024;;\n\n" + GERMAN,
    "case and units": FILE.replace("time,load,price", " Time, LOAD (kW) ,Price [$/kWh]"),
    "another column": FILE.replace("\n", ",note\n"),
    "newest first": "\n".join([FILE.split("\n")[0], *FILE.split("\n")[:0:-1]]),
    "day first": dated("%d.%m.%Y %H:%M"),
    "month first": dated("%m/%d/%y %I:%M %p"),
    "month's name": dated("%d-%b-%Y %H:%M").upper(),
    "offset": dated("%Y-%m-%dt%H:%M:%S+01:00"),
    "date and time apart": dated("%Y-%m-%d,%H:%M").replace("time", "date,time"),
    "a comma after each row": FILE.replace("\n", ",\n").replace(",\n", "\n", 1),
    "an accountant's minus": FILE.replace("-0.1", "($0.1)"),
    "another heading for the time": dated("%d.%m.%Y %H:%M Uhr").replace("time", "Zeitpunkt"),
    "the end before the start": dated("%Y-%m-%d %H:59,%Y-%m-%d %H:%M").replace("time", "end,start"),
    "no heading for the time": FILE.replace("time", ""),
    "other headings for date and time": dated("%Y-%m-%d,%H:%M").replace("time", "Datum,Uhrzeit"),
    "time before date": dated("%H:%M %d/%m/%Y"),
    "weekday": dated("%a %d/%m/%Y %H:%M"),
    "as C writes it": dated("%a %b %d %H:%M:%S %Y"),
    "start - end": dated("%d.%m.%Y %H:%M - %d.%m.%Y %H:59"),
    "start-end": dated("%Y-%m-%d %H:%M-%H:59"),
    "start/end": dated("%Y-%m-%dT%H:%MZ/%Y-%m-%dT%H:59Z"),
    "midnight as 24:00": FILE.replace("2024-01-13 00:00", "2024-01-12 24:00"),
    "midnight as a bare date": dated("%m/%d/%Y %H:%M").replace(" 00:00", ""),
    "an hour with no minutes": dated("%d %B %Y %I %p"),
    "latin-1": FILE.replace("price", "price (£/kWh)").encode("latin-1"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_a_spreadsheet_saves_it_gives_the_clean_result(read, name):
    assert read(SAVED[name]) == CLEAN


REFUSED = {
    "line 3: load has no value": FILE.replace(",2,", ",,"),
    "line 3: load has no value ": FILE.replace(",2,", ",NaN,"),
    "line 3: load is 'inf'": FILE.replace(",2,", ",inf,"),
    "line 3: load is 'two'": FILE.replace(",2,", ",two,"),
    "line 3: load is '2.5'": GERMAN.replace(";2;", ";2.5;"),
    "line 5: .* a gap": FILE.replace("01:00", "05:00"),
    "line 5: .* there twice": FILE.replace("01:00", "00:00"),
    "line 3: .* not a date": FILE.replace("2024-01-12 23:00", "23:00"),
    "day or the month first.*dayfirst": "time,load,price\n01/02/2024,1,1\n02/02/2024,1,1",
    "1,234 may have decimals or thousands": "load;price\n1,234;1\n5;1",
    "no column 'price', only time, load, cost": FILE.replace("price", "cost"),
    "two columns called 'load'": FILE.replace("\n", ",load\n"),
    "line 3 is empty": "load,price\n1,1\n\n1,1",
    "3 fields in line 3, saw 4": FILE.replace(",2,", ",2,5,"),
    "time 4 follows 2": "week,load,price\n1,1,1\n2,1,1\n4,1,1",
    "line 3: load is '<5'": FILE.replace(",2,", ",<5,"),
    "line 2: 1.234 may have decimals": "load\tprice\n1.234\t1\n980\t1",
    "line 3: 1.050 may have decimals": "load|price\n980|1\n1.050|1",
    "line 5: .* gap.*'Datum' is not the time": FILE.replace("01:00", "05:00").replace(
        "time", "Datum"
    ),
    "line 2: 45303 is not a date": "date,load,price\n45303,1,1\n45304,1,1",
    "line 6: 'Total' is not a date": FILE + "Total,1,1",
    "line 3: .* lacks the others' UTC offset": FILE.replace("22:00", "22:00Z"),
    "'3. März 2024' is not a date": "Datum,load,price\n3. März 2024,1,1",
    "line 2: '2024-01-12 22:00 EST' is not a date": dated("%Y-%m-%d %H:%M EST"),
    "line 2: 'Jan-24' is not a date.*'Month' is not": "Month,load,price\nJan-24,1,1\nMar-24,1,1",
    "line 3: '01/14/2024' is not a date": "date,load,price\n13/01/2024,1,1\n01/14/2024,1,1",
    "line 3: load is '1_0'": FILE.replace(",2,", ",1_0,"),
    "line 3: load is '12,34'": FILE.replace(",2,", ',"12,34",'),
    "no rows": "time,load,price\n",
    "not a table": "",
    "encoding": FILE.encode("utf-16"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_wrong_or_ambiguous_is_named(read, message):
    with pytest.raises(ValueError, match=message):
        read(REFUSED[message])


def test_each_way_out_works(read):
    assert read("load;price\n1,234;1", decimal=",")["load"] == [1.234]
    assert read("load;price\n1,234;1", decimal=".")["load"] == [1234]
    assert read("date,load\n01/02/2024,1\n02/02/2024,1", "load", dayfirst=True).step == 86_400
    assert read(FILE.replace("price", "Cost"), rename={"cost": "price"}) == CLEAN
    assert read(FILE.encode("utf-16"), encoding="utf-16") == CLEAN


UNITS = {"load": "kW", "price": "/kWh"}


def quarters(heading, name="load", **options):
    columns = {"time": ["2024-01-01 00:00", "2024-01-01 00:15"], heading: [2, 2]}
    return read_series(columns, name, **options)


@pytest.mark.parametrize(
    ("unit", "value"),
    [
        ("W", 0.002),
        ("kW", 2),
        ("avg KW", 2),
        ("MW", 2000),
        ("Wh", 0.008),
        ("kWh", 8),
        ("MWh", 8000),
    ],
)
def test_power_and_energy_are_converted_also_behind_rename(unit, value):
    assert quarters(f"Load ({unit})", units=UNITS)["load"][0] == value
    for heading, new in [
        (f"Use [{unit}]", "load"),
        (f"use_{unit}", "load"),
        ("Use", f"load ({unit})"),
    ]:
        early = pickle.loads(pickle.dumps(quarters(heading, rename={heading: new}).between(0, 2)))
        once = read_series(early, "load", units=UNITS)
        assert once["load"][0] == value and read_series(once, "load", units=UNITS) == once


def test_a_price_is_converted_and_keeps_its_currency():
    prices = [f"price ({unit})" for unit in ("EUR/MWh", "$ per MWh", "ct/kWh", "EUR/Wh")]
    assert [quarters(it, "price", units=UNITS)["price"][0] for it in prices] == [2e-3, 2e-3, 2, 2e3]


@pytest.mark.parametrize(
    "heading",
    [
        "load (kVA)",
        "load (1000 kWh)",
        "load (W/m2)",
        "load (mW)",
        "load (kWp)",
        "load (EUR/kW)",
        "price (kWh)",
        "price ($/kW)",
    ],
)
def test_any_other_unit_is_refused(heading):
    name = heading.split()[0]
    with pytest.raises(ValueError, match=f"convert it to {UNITS[name]}"):
        quarters(heading, name, units=UNITS)


def test_a_bare_unit_counts_only_where_it_is_one():
    values = {"EnergyMWh": 8000, "Use (all) MW": 2000, "Hall W": 2, "5 MW plant": 2, "w/o PV": 2}
    for heading, value in values.items():
        assert quarters(heading, rename={heading: "load"}, units=UNITS)["load"][0] == value
    price = quarters("eur_per_mwh", "price", rename={"eur_per_mwh": "price"}, units=UNITS)
    assert price["price"][0] == 0.002


def test_energy_without_dates_is_refused():
    with pytest.raises(ValueError, match="load in kWh"):
        read_series({"load (kWh)": [1, 2]}, "load", units=UNITS)


#: Two quarters of an hour from 13:00, at 2 and 4 kW, with the heading of that column.
EXPORTS = {
    "Actual Total Load [MW] - BZN|DE-LU": (
        '"Time (CET/CEST)","Day-ahead Total Load Forecast [MW] - BZN|DE-LU","{}"\n'
        '"31.01.2024 13:00 - 31.01.2024 13:15","N/A","0.002"\n'
        '"31.01.2024 13:15 - 31.01.2024 13:30","N/A","0.004"\n'
    ),
    "Actual Total Load (MW)": (
        "MTU (CET/CEST),Area,{}\n"
        "31/01/2024 13:00:00 (CET) - 31/01/2024 13:15:00 (CET),BZN|FR,0.002\n"
        "31/01/2024 13:15:00 - 31/01/2024 13:30:00,BZN|FR,0.004\n"
    ),
    "Gesamt (Netzlast) [MWh] Originalauflösungen": (
        "\ufeffDatum von;Datum bis;{};Gesamt (Rest) [MWh]\n"
        "31.01.2024 13:00;31.01.2024 13:15;0,0005;-\n31.01.2024 13:15;31.01.2024 13:30;0,001;-\n"
    ),
    "USAGE": (
        'Name,A CUSTOMER\nAddress,"1 MAIN ST, TOWN"\nService,Service 1\n\n'
        "TYPE,DATE,START TIME,END TIME,{},UNITS,COST,NOTES\n"
        "Electric usage,2024-01-31,13:00,13:14,0.50,kWh,$0.10,\n"
        "Electric usage,2024-01-31,13:15,13:29,1.00,kWh,$0.20\n"
    ),
    "Consumption (kWh)": (
        "{}, Start, End\n0.5, 2024-01-31T13:00:00+00:00, 2024-01-31T13:15:00+00:00\n"
        "1.0, 2024-01-31T13:15:00+00:00, 2024-01-31T13:30:00+00:00\n"
    ),
    "Bezug in Wh": (
        "sep=;\r\nDatum;Uhrzeit;{};;\r\n31.01.24;13:00;500,0;;\r\n31.01.24;13:15;1.000,0;;"
    ),
}


@pytest.mark.parametrize("heading", EXPORTS)
def test_the_exports_of_markets_and_meters(read, heading):
    series = read(EXPORTS[heading].format(heading), "load", rename={heading: "load"}, units=UNITS)
    assert series == read_series({"time": ["2024-01-31 13:00", "2024-01-31 13:15"], "load": [2, 4]})


@pytest.mark.parametrize(
    ("heading", "cell", "utc"),
    [
        ("time", "2024-01-13 01:00 UTC-05:00", "06:00"),
        ("time", "2024-01-13 01:00 GMT+1", "00:00"),
        ("time", "1/13/2024 1:00:00 PM -08:00", "21:00"),
        ("time", "20240113T060000+0530", "00:30"),
        ("MTU (UTC)", "13.01.2024 01:00", "01:00"),
    ],
)
def test_an_offset_has_its_sign(heading, cell, utc):
    series = read_series({heading: [cell], "load": [1]}, timezone="Europe/Berlin")
    assert series.time[0] == np.datetime64(f"2024-01-13T{utc}") + np.timedelta64(1, "h")


def test_dates_are_found_in_any_column_or_index_and_nothing_else_is_taken_for_them():
    days = ["03.03.2024", "02.03.2024", "29.02.2024"]
    for source in ({"Tag": days, "load": [3, 2, 1]}, pd.DataFrame({"load": [3, 2, 1]}, days)):
        with pytest.raises(ValueError, match=r"a gap|too soon"):
            read_series(source, "load")
    weeks = {"KW": ["2024-01-08/2024-01-14", "2024-01-01 - 2024-01-07"]}
    assert read_series(weeks | {"load": [2, 1]})["load"].tolist() == [1, 2]
    for other in ("12-34-56", "1.234.567", "2024.5", "ordered on 13.01.2024", "0 days 00:00:00"):
        assert read_series({"note": [other] * 2, "load": [1, 2]}, "load").time is None


@pytest.mark.parametrize("day", ["2024-03-30", "2024-10-26"])
def test_a_clock_change_needs_offsets_or_a_zone(read, day):
    times = pd.date_range(day, periods=48, freq="h", tz="Europe/Berlin", name="time")
    frame = pd.DataFrame({"load": range(48)}, times)
    zoned, naive = read_series(frame), frame.tz_localize(None).to_csv()
    assert zoned.step == 3600 and (zoned.time == times.tz_localize(None)).all()
    assert read(frame.to_csv(), "load") == zoned == read(naive, "load", timezone="Europe/Berlin")
    assert read_series(frame.tz_convert("UTC"), timezone="Europe/Berlin") == zoned
    with pytest.raises(ValueError, match=r"clock change.*timezone="):
        read(naive, "load")


def test_a_dataframe_gives_what_its_arrays_give():
    frame = pd.DataFrame(ARRAYS)
    assert read_series(frame) == read_series(frame.set_index("time")) == CLEAN


def test_one_column_by_day_week_or_month(read):
    counted = read_series([3, 0, 5], "demand")
    assert counted.time is None and counted["demand"].tolist() == [3, 0, 5]
    assert (
        read("Demand\n3\n0\n5\n", "demand") == read("week,demand\n7,3\n8,0\n9,5", None) == counted
    )
    assert read_series(pd.Series([3, 0, 5]), "demand") == counted
    assert read("week,demand\n2024-W52,3\n2025-W01,0", "demand").step == 7 * 86_400
    assert len(read("date,demand\n2024-01,3\n2024-02,0\n2024-03,1", "demand")) == 3
    assert [len(part) for part in counted.split(2)] == [2, 1]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"load": [1, np.nan]}, "row 1: load has no value"),
        ({"load": [1, None]}, "row 1: load has no value"),
        ({"load": np.ma.array([1, 2], mask=[0, 1])}, "row 1: load has no value"),
        ({"load": [np.inf]}, "row 0: load is inf"),
        ({"load": [1j]}, "must hold numbers"),
        ({"load": [1, 2], "time": TIME}, "differ in length"),
        ({"load": 3}, "a value for each row"),
        (3, "not this int"),
    ],
)
def test_bad_arrays_are_named(source, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read_series(source, "load")


def test_a_split_by_date_loses_and_shares_no_row():
    before, after = CLEAN.split("2024-01-13")
    assert (before["load"].tolist(), after["load"].tolist()) == ([1.5, 2], [1234.5, 0])
    with pytest.raises(ValueError, match="from 2024-01-12 22:00 to 2024-01-13 01:00, and none"):
        CLEAN.split("2025-01-01")
    with pytest.raises(ValueError, match="end must be a date"):
        CLEAN.split("13/01/2024")


def test_a_series_is_a_value():
    load = np.ones(3)
    series = read_series(load)
    load[0] = 2
    assert series["value"][0] == 1 and not series["value"].flags.writeable
    assert series != read_series(load)
    assert pickle.loads(pickle.dumps(CLEAN)) == CLEAN
    assert CLEAN.digest == "276bf6f4dcf51235"  # stored snapshots name their data by it


class Loads(Data):
    columns = ("load",)


def test_an_argument_is_a_label_in_json_and_whole_in_a_pickle():
    data = Loads({"load": [7, 8], "other": ["a", "b"]})
    label, pickled = json.loads(json.dumps(data)), pickle.dumps(data)
    assert label == f"<the arrays: 2 rows, digest {data.series.digest}>" and data == label
    assert Loads([7, 8]).series is Loads(label).series is copy.deepcopy(data).series
    del data
    with pytest.raises(ValueError, match="only the label"):
        Loads(label)
    assert pickle.loads(pickled).series["load"].tolist() == [7, 8]


def test_arrays_need_no_pandas_and_a_file_names_the_extra():
    code = f"""
import sys
sys.modules["pandas"] = sys.modules["dateutil"] = None
from ocean_envs.core.series import read_series
read_series({{"at": ["2024-01-01T01:00+01:00", "2024-01-01T01:00Z"], "load": ["1", "2,5"]}})
read_series({{"date": ["2024-01", "2024-02"], "note": ["a", "b"], "load": [1, 2]}}, "load")
read_series({{"time": ["2024-01-01", "2024-01-02"], "load": [1, 2]}}).split("2024-01-02")
read_series({__file__!r})
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert re.search(r'needs pandas.*pip install ".\[data]"', result.stderr.splitlines()[-1])
