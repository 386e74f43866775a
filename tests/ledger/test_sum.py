"""pwrwrap-ledger sum: keys, periods, and counting nothing twice."""

import csv
import io
import random
import re

import pytest
from pytest import approx
from support.job_builder import ODD_TEXTS, Job, Rank
from support.ledger import DAY, FEBRUARY, HOUR, job_of, site  # noqa: F401

# ruff: noqa: F811


def tagged(job, **tags):
    job.tables["tags"] = [{"key": key, "value": value} for key, value in tags.items()]
    return job


def allocation(batch_id, start, seconds, cpus=0, **figures):
    job = job_of(f"{batch_id}.all", start, seconds, batch_id=batch_id, is_allocation=1, **figures)
    job.nodes[0]["held_cpu_count"] = cpus
    job.root["program"] = "batch"
    return job


@pytest.fixture
def three_jobs(site):
    """Of 1, 2 and 4 kWh. The first has two steps, the second two nodes, the third an estimate."""
    wide = Job([Rank({"": (HOUR, 1000)}, node) for node in ("n1", "n2")], DAY, "2.0")
    wide.root |= {"batch_id": "2", "account": "bio", "partition": "gpu", "command": "/opt/gmx run"}
    first = {"batch_id": "1", "account": "physics", "partition": "cpu"}
    site.add(
        tagged(job_of("1.0", 0, HOUR / 2, 1000, **first), code="new"),
        job_of("1.1", HOUR, HOUR / 2, 1000, has_exit_status=1, exit_status=3, **first),
        wide,
        job_of("3", FEBRUARY, 2 * HOUR, 2000, energy_kind="estimated"),
    )
    return site


def test_every_key_divides_the_same_total(three_jobs):
    expected = {
        "account": {None: 4, "bio": 2, "physics": 1},
        "program": {"app": 5, "gmx": 2},
        "partition": {None: 4, "gpu": 2, "cpu": 1},
        "job": {"3": 4, "2": 2, "1": 1},
        "node": {"n0": 5, "n1": 1, "n2": 1},
        "month": {"2026-01": 3, "2026-02": 4},
        "day": {"2026-01-01": 1, "2026-01-02": 2, "2026-02-01": 4},
        "tag:code": {None: 6.5, "new": 0.5},
        "account,month": {("bio", "2026-01"): 2, ("physics", "2026-01"): 1, (None, "2026-02"): 4},
    }
    for by, kwh in expected.items():
        found = three_jobs.sums(by, figure="kwh")
        assert found == approx(kwh) and list(found) == list(kwh)
    report = three_jobs.json("sum", "--price=0.25", "--carbon-intensity=400", "--pue=1.5")
    assert report["rows"] == [report["total"]]
    figures = {"jobs": 3, "node_hours": 5, "kwh": 7, "measured_kwh": 3, "estimated_kwh": 4}
    figures |= {"joules": 25.2e6, "facility_kwh": 10.5, "co2e_grams": 4200, "cost": 2.625}
    assert {key: report["total"][key] for key in figures} == approx(figures)
    assert three_jobs.total()["cost"] is None


def test_filters(three_jobs):
    for words, kwh in {
        "--account bio,physics": 3,
        "--account bio --account (none) --program app": 4,
        "--node n1": 1,
        "--tag code=new": 0.5,
        "--month 2026-1": 3,
        "--day 2026-01-01,1.2.2026": 5,
        "--from 2026-01-02 --to 2026-02": 2,
        "--from 2026-02-01T01:30Z": 1,
        "--user nobody-at-all": 0,
    }.items():
        assert three_jobs.total(*words.split())["kwh"] == approx(kwh), words


def test_text_csv_and_the_views_agree(three_jobs):
    site = three_jobs
    text = " ".join(site.run("sum", "--by", " Accounts,", "--price", "0.5").stdout.split())
    assert "7 kWh (25.2 MJ) in 3 jobs, of which 57.1% is estimated" in text
    assert "(none) 1 2 4 0 4 2.00 bio 1 2 2 2 0 1.00" in text and "(all) 3 5 7 3 4 3.50" in text
    rows = csv.DictReader(io.StringIO(site.run("sum", "--by=account", "--format=csv").stdout))
    assert [(row["account"], row["kwh"], row["cost"]) for row in rows][0] == ("(none)", "4", "")
    assert site.sql("SELECT job_id, runs, exit_status, kwh, node_hours FROM jobs ORDER BY 1") == [
        ("1", 2, 3, 1, 1),
        ("2", 1, None, 2, 2),
        ("3", 1, None, 4, 2),
    ]
    query = "SELECT month, sum(jobs), total(kwh), total(measured_joules) FROM monthly GROUP BY 1"
    assert site.sql(query) == [("2026-01", 2, 3, 10.8e6), ("2026-02", 1, 4, 0)]


def test_the_keys_of_json_are_documented(three_jobs):
    page = three_jobs.sandbox.manual_page("ledger.md")
    for report in (three_jobs.json("sum"), three_jobs.json("add", "energy")):
        keys = {*report, *report.get("total", ())} - {"rows"}
        assert [key for key in keys if f"`{key}`" not in page] == []


def test_a_job_is_divided_between_months_by_its_power(site):
    job = job_of("a", FEBRUARY - HOUR, 4 * HOUR, 1000)
    site.add(job.set_power((HOUR / 2, {"package": 4500}), (3.5 * HOUR, {"package": 500})))
    assert site.sums("month", figure="kwh") == approx({"2026-01": 2.5, "2026-02": 1.5})
    assert site.sums("month", figure="node_hours") == approx({"2026-01": 1, "2026-02": 3})
    assert site.sums("month", figure="jobs") == {"2026-01": 1, "2026-02": 1}
    assert site.json("sum", "--by=month")["total"]["jobs"] == 1
    east = site.sums("day", "--time-zone=+00:45", figure="kwh")
    assert east == approx({"2026-01-31": 1.125, "2026-02-01": 2.875}, rel=1e-4)
    assert site.sums("month", "--time-zone=-05:00", figure="kwh") == approx({"2026-01": 4})


def test_the_day_on_which_clocks_change_has_23_hours(site):
    site.add(job_of("a", 86 * DAY, 3 * DAY, 1000))
    site.sandbox.env["TZ"] = "CET-1CEST,M3.5.0,M10.5.0/3"
    assert site.sums("day", figure="kwh")["2026-03-29"] == approx(23)
    assert site.total("--day=2026-03-29")["kwh"] == approx(23)


def test_steps_take_their_part_out_of_the_allocation(site):
    site.add(job_of("7.0", 10, 20, 300, idle=100, batch_id="7"))
    assert site.total()["joules"] == approx(8000)
    site.add(allocation("7", 0, 100, watts=70, idle=100))
    assert site.sums("program") == approx({"app": 8000, "batch": 9000})
    assert (site.total()["jobs"], site.total()["node_hours"]) == (1, approx(100 / HOUR))


def test_an_estimated_step_gets_its_share_of_a_measured_allocation(site):
    whole = allocation("7", 0, 100, watts=100)
    whole.ranks[0]["cpu_seconds"] = 25.0
    site.add(whole, job_of("7.0", 10, 20, 5, batch_id="7", energy_kind="estimated"))
    assert site.sums("program", figure="measured_joules") == approx({"app": 8000, "batch": 2000})


def test_jobs_that_share_a_node_get_their_own_energy_and_the_rest_by_cpus(site):
    site.add(
        allocation("1", 0, 100, cpus=48, watts=30, other=200, idle=80),
        allocation("2", 0, 100, cpus=16, watts=200, other=30, idle=80),
    )
    assert site.sums("job") == approx({"1": 3000 + 6000, "2": 20000 + 2000})
    assert site.sums("job", figure="own_joules") == approx({"1": 3000, "2": 20000})
    assert site.sums("job", figure="node_hours") == approx({"1": 75 / HOUR, "2": 25 / HOUR})


def test_an_unrecorded_neighbour_is_named_and_can_be_left_out(site):
    site.add(job_of("a", 0, HOUR, 1000, other=3000), job_of("b", DAY, HOUR, 500, idle=500))
    assert "60% of it is idle hardware and other processes" in site.run("sum").stdout
    assert site.sums("job", "--price=1", figure="cost") == approx({"a": 4, "b": 1})
    assert site.sums("job", "--price=1", "--own", figure="cost") == approx({"a": 1, "b": 1})


def test_a_partial_overlap_follows_the_power_over_time(site):
    """The node draws 100 W, and each job 200 W."""
    a, b = (job_of(n, t, 160, 200, idle=100, other=100) for n, t in [("a", 0), ("b", 80)])
    low, high = (80, {"package": 300}), (80, {"package": 500})
    site.add(a.set_power(low, high), b.set_power(high, low))
    assert site.sums("job") == approx({"a": 44000, "b": 44000})


@pytest.mark.parametrize("has_node_meter", [False, True])
def test_each_job_may_see_only_its_own_gpu(site, has_node_meter):
    for name, own, unseen in [("a", 3000, 1000), ("b", 1000, 3000)]:
        job = job_of(name, 0, 10, 50, other=50)
        job.spend("idle_joules", own, domain={"name": f"gpu-{name}", "kind": "gpu"})
        if has_node_meter:
            job.spend("other_joules", unseen + 400, domain={"name": "rest", "kind": "rest"})
        site.put(job)
    site.add()
    assert site.total()["joules"] == approx(5400 if has_node_meter else 5000)
    assert has_node_meter or site.sums("job") == approx({"a": 3500, "b": 1500})


def test_a_steady_meter_is_counted_once_whatever_the_order(site):
    dice, covered, names = random.Random(19), set(), []
    for number in range(40):
        node, start, length = f"n{dice.randrange(2)}", dice.randrange(400), dice.randint(1, 40)
        watts, batch_id = dice.randint(0, 100), str(dice.randrange(12))
        root = {"batch_id": batch_id, "is_allocation": int(dice.random() < 0.2)}
        job = job_of(f"r{number}", 300 * start, 300 * length, watts, node, 100 - watts, **root)
        names.append(site.put(job))
        covered |= {(node, step) for step in range(start, start + length)}
    site.add()
    dice.shuffle(names)
    for first in range(0, 40, 10):
        site.run("add", *names[first : first + 10], db="piecemeal.db")
    total = site.total()
    assert total["joules"] == approx(100 * 300 * len(covered), rel=1e-9)
    assert total["node_hours"] == approx(len(covered) / 12, rel=1e-9)
    assert site.sums("job,node,day") == approx(site.sums("job,node,day", db="piecemeal.db"))
    assert site.sql("SELECT count(*) FROM charges WHERE NOT joules >= own_joules - 1e-6") == [(0,)]


def test_a_batch_id_that_comes_round_again_is_another_job(site):
    site.add(*(job_of(str(day), day * DAY, 10, batch_id="7") for day in (0, 2, 200)))
    site.add(job_of("far", 0, 10, node="m0", batch_id="7", cluster="other"))
    assert site.total()["jobs"] == 3


def test_names_stay_text(site):
    texts = [*ODD_TEXTS[:4], "x'); DROP TABLE runs; --"]
    for number, text in enumerate(texts):
        job = job_of(str(number), 20 * number, 10, node=text, account=text)
        site.put(tagged(job, **{"it's": text}), f"{number}{text.replace('/', '')}")
    assert site.add()["added"] == 5
    valid = {text.replace("\udcff", "\ufffd") for text in texts}
    assert set(site.sums("account")) == set(site.sums("tag:it's")) == valid
    assert site.total("--account", texts[-1], "--tag", f"it's={texts[-1]}")["jobs"] == 1
    lines = site.run("sum", "--by=node,account").stdout.splitlines()
    assert all(line.isprintable() and len(line) <= 80 for line in lines)
    rows = csv.reader(io.StringIO(site.run("sum", "--by=node", "--format=csv").stdout))
    assert not any(re.match(r"[=+@-]", cell) for row in rows for cell in row)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("sum --by colour", "tag:KEY here, not 'colour'"),
        ("sum --from 01/02/2026", "day or the month first"),
        ("sum --from 2026-01-01 --to 2026-01-01", "use --day"),
        ("sum --month 2026-01-05", "such as 2026-03,"),
        ("sum --time-zone Mars", "no time zone"),
        ("sum --price 0,3", "decimal point"),
        ("sum --price typo.csv", "a CSV file that exists"),
        ("sum --tag code", "KEY=VALUE"),
        ("top --price 1", "top takes no --price"),
        ("add", "give the folders"),
    ],
)
def test_a_mistake_is_named(site, words, cause):
    done = site.run(*words.split(), check=False)
    assert done.returncode == 2 and cause in done.stderr
