"""What the tests of waiting, file I/O and sleep share."""


def line_of(sandbox, program, remark):
    """The number of the line that ends with that comment."""
    lines = (sandbox.source / "tests/programs/waits" / program).read_text().splitlines()
    endings = (f"/* {remark} */", f"! {remark}")
    (number,) = [i + 1 for i, line in enumerate(lines) if line.endswith(endings)]
    return number


def site_at(report, line):
    (site,) = [site for site in report["sites"] if site["line"] == line]
    return site


def findings_of(report, kind):
    return [finding for finding in report["findings"] if finding["kind"] == kind]
