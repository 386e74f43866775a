"""The page on paper, in saved files, on a phone and under the keyboard, in headless Chromium."""

# ruff: noqa: F811

import re
from xml.etree import ElementTree

from pytest import approx
from support.browser import browser, show  # noqa: F401
from support.job_builder import ODD_TEXTS, SOLVER, Job, Rank, gpu_job, odd_job, rich_job

SVG = "{http://www.w3.org/2000/svg}"
LONG_NAME = "assemble_the_matrix/exchange_all_ghost_cells/wait_for_the_neighbours_in_x"


def wide_job(ranks):
    """Rank n spends 786 mJ waiting, and 100 + n J in all."""
    return Job(
        [
            Rank(
                {f"{LONG_NAME}/MPI_Waitall": (1, 0.786), "": (1, 99.214 + n)}, f"node-{n // 32:04}"
            )
            for n in range(ranks)
        ]
    )


def test_print_has_every_rank_and_whole_figures(show):
    page = show(wide_job(64), address="#phase=(computation)")
    text = page.printed()
    for rank in range(64):
        assert re.search(rf"^ *{rank} +node-\d+ .* {100 + rank} J .*\d%", text, re.M)
    assert "Phase (computation)" in text and "Not printed: Energy; Time." in text
    assert "Show more" not in text and len(page.table("#ranks")) == 8
    assert re.search(r"786 mJ +39.3 mJ +0.8%", show("run", address="#rank=0").printed())


def test_print_says_what_it_leaves_out(show):
    job = wide_job(300).sample({"main": 0.4, "second": 0.3, "third": 0.3})
    job.tables["lines"] += [job.tables["lines"][2] | {"line": n} for n in range(2, 100)]
    text = show(job).printed()
    assert "The first 256 of 300 rows" in text and re.search(r"third .* \(not printed", text)


def test_print_has_all_source_and_all_columns(show):
    job = rich_job().sample({"main": 0.4, "second": 0.3, "third": 0.3})
    job.tables["lines"][2]["text"] = "x = y; " * 20 + "the_end();"
    job.tables["events"] = [{"name": f"a-long-event-{n}", "counted": 1} for n in range(25)]
    job.tables["counts"] = [{"event": n, "count": 1e12 + n} for n in range(25)]
    for phase in job.phases.values():
        phase["count_count"] = 25
    page = show(job)
    page.click("#phases .choice button", "Counters")
    text = page.printed()
    assert "the_end();" in text and all(f"{10**12 + n:,}" in text for n in range(25))


def test_a_table_saves_all_its_rows_in_one_unit(show):
    page = show(wide_job(20))
    rows = page.saved_rows("#ranks")
    assert [row["Rank"] for row in rows] == [str(rank) for rank in range(19, -1, -1)]
    assert (rows[0]["Energy (J)"], rows[0]["Energy error (J)"]) == ("119", "5.95")
    assert float(rows[0]["In MPI (%)"]) == approx(78.6 / 119, rel=1e-9)
    assert [row["Energy (J)"] for row in page.saved_rows("#phases")] == ["2174.28", "15.72"]


def test_saved_text_stays_text(show):
    page = show(odd_job("=HYPERLINK(1)"))
    names = {row["Phase"] for row in page.saved_rows("#phases")}
    assert {"'=HYPERLINK(1)", '?[31m"quoted", \\ back\nslash?', ODD_TEXTS[0]} <= names
    page = show(odd_job(ODD_TEXTS[2] + "</text><script>"))
    picture = ElementTree.parse(page.save("#phases", "SVG"))
    assert picture.find(f".//{SVG}script") is None


def test_each_chart_saves_as_an_svg_that_stands_alone(show):
    page = show(rich_job(), address="#rank=1")
    page.click("#theme")
    for section in ("header", "#power", "#phases", "#ranks", "#functions", "#iterations"):
        text = page.save(section, "SVG").read_text()
        assert not re.search(r"var\(|class=|style=", text)
        words = [node.text for node in ElementTree.fromstring(text).iter(f"{SVG}text")]
        assert set(page.texts(f"{section} figure:first-of-type text")) <= set(words)
        assert words[1] == (
            "./app" if section in ("header", "#power", "#iterations") else "./app · Rank 1"
        )
        assert "rgb(0, 114, 178)" in text or section == "#functions"  # the light theme's blue


def test_a_chart_saves_as_a_png(show):
    from matplotlib.image import imread

    pixels = (255 * imread(show(rich_job()).save("#phases", "PNG"))).round()
    assert pixels.shape[1] > 3000 and list(pixels[0, 0]) == [255] * 4
    assert 0.05 < (pixels[..., :3] == (0, 114, 178)).all(axis=-1).mean() < 0.5


def test_on_a_phone_charts_fit_and_the_energy_is_in_sight(show, browser):
    script = """const right = (node) => node.getBoundingClientRect().right;
        const energies = [...document.querySelectorAll(".table thead")].map((head) =>
            [...head.querySelectorAll("th")].find((cell) => cell.textContent === "Energy"));
        return [...document.querySelectorAll("svg, svg text, .tile"), ...energies.filter(Boolean)]
            .filter((node) => right(node) > 390 || node.getBoundingClientRect().left < 0)
            .map((node) => node.textContent)"""
    browser.use_a_phone()
    for job in (wide_job(64), rich_job(), gpu_job(), odd_job(SOLVER * 2)):
        page = show(job)
        assert page.run("return document.documentElement.scrollWidth") == 390
        assert page.run(script) == []


def test_a_finger_reads_a_mark_steps_to_the_next_and_picks_it(show, browser):
    browser.use_a_phone()
    page = show(wide_job(64))
    page.touch("#ranks .target")
    page.wait_for("#tooltip.touch:not([hidden])")
    first = int(page.tooltip()[0].split()[1])
    page.click("#tooltip button", "›")
    assert page.tooltip()[0] == f"Rank {first + 1} on node-0000"
    page.click("#tooltip button", "Pick")
    assert page.address() == f"#ranks&rank={first + 1}"


def test_keys_reach_every_mark_and_the_focus_stays(show):
    page = show(wide_job(20))

    def focus(selector, text=None):
        page.run("arguments[0].focus()", page.find(selector, text))

    def focused():
        return page.run("const at = document.activeElement; return at.ariaLabel ?? at.textContent")

    focus("#ranks svg[aria-label='Energy above the mean rank']")
    page.press("RIGHT", "RIGHT", "DOWN")
    assert page.tooltip()[1:3] == ["Rank 1 on node-0000", "786 mJ in 1.00 s"]
    page.press("ENTER")
    assert page.texts(".chip span")[0] == "Rank 1" and focused() == "Energy above the mean rank"
    for selector, text in (
        ("#ranks .pick", "1"),
        ("#ranks th button", "Time"),
        ("#ranks .choice button", "Time"),
    ):
        focus(selector, text)
        page.press("ENTER")
        assert focused() == text
    focus("#regions .twig")
    page.press("ENTER")
    assert focused() == "Regions in assemble_the_matrix"
    for selector in ("#ranks .more", "#selection .chip"):
        focus(selector)
        page.press("ENTER")
        assert page.run("return document.querySelector('main').contains(document.activeElement)")


def test_what_is_clicked_stays_under_the_pointer(show):
    page = show(rich_job(), address="#function=main")
    page.find("#threads .pick")
    before = page.middle_of("#threads .pick")
    page.click("#threads .pick")
    assert page.middle_of("#threads .pick")["y"] == approx(before["y"], abs=1)
