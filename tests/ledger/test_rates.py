"""Prices and carbon intensities over time, as suppliers and grid operators export them."""

import pytest
from pytest import approx
from support.ledger import DAY, HOUR, job_of, site  # noqa: F401

# ruff: noqa: F811

# Each has 0.10 from 00:00 UTC on 13 January, 0.30 from 01:00 and -0.05 from 02:00.
PRICES = {
    "plain": "time,price\n2026-01-13T00:00Z,0.1\n2026-01-13T01:00Z,0.3\n2026-01-13T02:00Z,-0.05\n",
    "unix, backwards": "ts\tvalue\n1768269600\t-0.05\n1768266000\t0.3\n1768262400\t0.1\n",
    "spans in CET": '"MTU (CET/CEST)","Day-ahead Price [EUR/MWh]","Currency","BZN|DE-LU"\n'
    + "".join(
        f'"13.01.2026 0{hour}:00 - 13.01.2026 0{hour + 1}:00","{price}","EUR"\n'
        for hour, price in [(1, "100.00"), (2, "300.00"), (3, "-50.00")]
    ),
    "spreadsheet": "\ufeffStrompreise;;;\r\n\r\nDatum;Anfang;Ende;Preis (ct/kWh)\r\n"
    "13.01.2026;00:00;01:00;10,0\r\n13.01.2026;01:00;02:00;30,0\r\n13.01.2026;02:00;03:00;-5,0\r\n",
    "with ends": "valid_from,valid_to,Unit rate (p/kWh)\n"
    "13/01/2026 00:00,13/01/2026 00:59:59,10\n13/01/2026 01:00,13/01/2026 01:59:59,30\n"
    "13/01/2026 02:00,,-5\n",
    "row of units": "time,price\n,EUR/MWh\n1768262400,100\n1768266000,300\n1768269600,-50\n",
    "unit in cells": "Date,Cost\n1/13/2026 12:00 AM,$0.10\n1/13/2026 1:00 AM,30 ct\n"
    "1/13/2026 2:00 AM,-50 $/MWh\n",
}


@pytest.fixture
def priced(site):
    """A job of 1 kW for the first of those hours, 2 kW for the second and 4 kW for the third."""
    job = job_of("a", 12 * DAY, 3 * HOUR, 7000 / 3)
    site.add(job.set_power(*((HOUR, {"package": watts}) for watts in (1000, 2000, 4000))))

    def run(text, *words, flag="--price", check=True):
        (site.sandbox.folder / "rates.csv").write_text(text, newline="")
        if not check:
            return site.run("sum", flag, "rates.csv", *words, check=False)
        return site.json("sum", flag, "rates.csv", *words)

    return run


def test_each_joule_has_the_price_of_its_moment(priced):
    for name, text in PRICES.items():
        report = priced(text)
        assert (report["total"]["cost"], report["warnings"]) == (approx(0.5), []), name
    assert priced(PRICES["spans in CET"])["currency"] == "EUR"
    assert priced(PRICES["plain"], "--pue=2", "--to=2026-01-13 01:30")["total"]["cost"] == approx(
        0.8
    )


@pytest.mark.parametrize("order", [1, -1])
def test_the_hour_that_autumn_repeats_has_two_prices(site, priced, order):
    site.add(job_of("autumn", 297 * DAY, 2 * HOUR, 1000))
    rows = [
        f"25.10.2026 0{h}:00 - 25.10.2026 0{h + 1}:00;{n}\n" for n, h in enumerate([1, 2, 2, 3])
    ]
    text = "MTU (CET/CEST);Price\n" + "".join(rows[::order])
    for hour in (0, 1):
        period = [f"--from=2026-10-25 0{hour}:00", f"--to=2026-10-25 0{hour + 1}:00"]
        assert priced(text, *period)["total"]["cost"] == approx(hour + 1)


def test_a_list_of_tariffs_holds_on(priced):
    assert priced("month,price\n2025-11,0.1\n2025-12,0.2\n")["total"]["cost"] == approx(1.4)
    quarter = "time,price\n2026-01-01,0\n2026-01-13 02:45,1\n"
    assert priced(quarter)["total"]["cost"] == approx(1)


@pytest.mark.parametrize(
    ("unit", "value"), [("gCO₂eq/kWh", 400), ("kgCO2/kWh", 0.4), ("kg/MWh", 400), ("tCO2/MWh", 0.4)]
)
def test_units_of_intensity(priced, unit, value):
    text = f"Datetime (UTC),Zone,Carbon Intensity ({unit})\n2026-01-01 00:00:00,DE,{value}\n"
    assert priced(text, flag="--carbon-intensity")["total"]["co2e_grams"] == approx(2800)


def test_one_of_several_columns_is_chosen_by_name(priced):
    text = "Datetime (UTC),Carbon Intensity (direct),Carbon Intensity (LCA),Low Carbon Percentage\n"
    text += "2026-01-01,300,400,55\n"
    assert "--carbon-column" in priced(text, flag="--carbon-intensity", check=False).stderr
    report = priced(text, "--carbon-column", "lca", flag="--carbon-intensity")
    assert report["total"]["co2e_grams"] == approx(2800)


def test_one_file_may_hold_both_rates(priced):
    text = "time,price,carbon_intensity\n2026-01-01,0.1,400\n"
    total = priced(text, "--carbon-intensity=rates.csv")["total"]
    assert (total["cost"], total["co2e_grams"]) == approx((0.7, 2800))


@pytest.mark.parametrize(
    "rows",
    [
        "2026-01-13 01:00,0.1\n",
        "2026-01-12 22:00,1\n2026-01-12 23:00,1\n2026-01-13 00:00,1\n",
        "2026-01-13 00:00,1\n2026-01-13 01:00,n/e\n2026-01-13 02:00,1\n",
    ],
    ids=["begins late", "ends early", "has a gap"],
)
def test_a_time_without_a_price_is_not_free(priced, rows):
    report = priced(f"time,price\n{rows}")
    assert report["total"]["cost"] is None and "rates.csv lacks values" in report["warnings"][0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,price\n01/02/2026,1\n", "line 2: '01/02/2026' could have the day or the month"),
        ("time,price\n2026-01-01,1\n2026-01-01,2\n", "lines 2 and 3 have different values"),
        ("time,price\n2026-01-01,cheap\n", "line 2: 'cheap' is not a number"),
        ("time,price\n2026-01-01,#DIV/0!\n", "line 2: '#DIV/0!' is not a number"),
        ("time,intensity\n2026-01-01,300\n", "no line names the columns time and price"),
        ("time,price\n", "has no value"),
    ],
)
def test_what_is_ambiguous_is_refused(priced, text, cause):
    done = priced(text, check=False)
    assert done.returncode == 1 and cause in done.stderr


def test_a_price_that_is_likely_one_of_a_megawatt_hour_is_warned_of(priced):
    assert "names no unit" in priced("time,price\n2026-01-01,92\n", check=False).stderr
