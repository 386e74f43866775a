"""The ledger's pages, in a browser."""

from support.browser import browser  # noqa: F401
from support.job_builder import ODD_TEXTS
from support.ledger import DAY, HOUR, job_of, site  # noqa: F401
from test_top import waiting_job

# ruff: noqa: F811


def page_of(site, browser, *words):
    site.run(*words, "--format=html", "-o", "page.html")
    return browser.open(site.sandbox.folder / "page.html")


def test_the_monthly_report_has_the_totals_and_names_no_user(site, browser):
    site.add(
        job_of("a", 0, 2 * HOUR, 1000, account=ODD_TEXTS[0]),
        job_of("b", 2 * DAY, HOUR, 1000, account="bio", energy_kind="estimated"),
    )
    page = page_of(site, browser, "sum", "--month=2026-01", "--price=0.5", "--currency=EUR")
    assert page.texts("h1") == ["Energy report, January 2026"]
    assert page.texts(".tile strong") == ["3.00 kWh", "2", "1.50 EUR"]
    assert [(row["Day"], row["Estimated"]) for row in page.table("#days")] == [
        ("2026-01-01", "0 Wh"),
        ("2026-01-03", "1.00 kWh"),
    ]
    assert [row["Account"] for row in page.table("#accounts")] == [ODD_TEXTS[0], "bio"]
    assert page.tooltip("#days .target")[:2] == ["2026-01-01", "2.00 kWh"]
    assert '"user"' not in (site.sandbox.folder / "page.html").read_text()

    page = page_of(site, browser, "sum", "--by=user,node", "--title=<b>Ours")
    assert page.texts("h1") == ["<b>Ours"] and page.table("#sums")[0]["Node"] == "n0"
    assert page_of(site, browser, "sum", "--month=2030-01").texts(".tile") == []


def test_the_pages_of_add_and_top(site, browser):
    site.put(waiting_job("a", 0, 50, "x"))
    assert page_of(site, browser, "add", "energy").table("#runs")[0]["Outcome"] == "added"
    assert page_of(site, browser, "top").table("#jobs")[0]["Energy"] == "2.00 kJ"
