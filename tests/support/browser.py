"""Opens pages from files in headless Chromium. Import the fixtures `browser` and `show`."""

import atexit
import base64
import csv
import functools
import json
import os
import re
import subprocess

import pytest

from support.harness import TIMEOUT_SECONDS, need, wait_until
from support.job_builder import Job

QUIET = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-sync",
    "--no-first-run",
    "--window-size=1280,900",
]


PREFIXES = {"n": 1e-9, "µ": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9}


def value_of(text):
    number, prefix = re.match(r"([-+\d.,]+) ?([nµmkMG]?)", text).groups()
    return float(number.replace(",", "")) * PREFIXES[prefix]


def shown(value):
    """To three digits."""
    return pytest.approx(value, rel=0.0051)


@functools.cache
def chromium():
    """One serves all tests."""
    webdriver = pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for flag in QUIET + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    service = webdriver.chrome.service.Service(need("chromedriver"))
    driver = webdriver.Chrome(service=service, options=options)
    driver.set_page_load_timeout(TIMEOUT_SECONDS)
    atexit.register(driver.quit)
    return driver


class Browser:
    """Every step fails on a message in the console, and on a request for anything but the page."""

    def __init__(self, driver, folder):
        self.driver, self.url, self.folder = driver, None, folder

    def command(self, name, **parameters):
        return self.driver.execute_cdp_cmd(name, parameters)

    def open(self, path, address=""):
        self.driver.get("about:blank")
        for log in ("browser", "performance"):
            self.driver.get_log(log)
        self.url = path.as_uri()
        self.driver.get(self.url + address)
        assert self.check() == [self.url]
        return self

    def use_a_phone(self):
        """From the next page on."""
        screen = {"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": True}
        self.command("Emulation.setDeviceMetricsOverride", **screen)
        self.command("Emulation.setTouchEmulationEnabled", enabled=True)

    def reset(self):
        if self.url:
            self.driver.execute_script("localStorage.clear()")
        self.command("Emulation.clearDeviceMetricsOverride")
        self.command("Emulation.setTouchEmulationEnabled", enabled=False)
        self.command("Emulation.setEmulatedMedia", features=[])

    def check(self):
        assert self.driver.get_log("browser") == []
        events = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        sent = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
        urls = [s["request"]["url"] for s in sent]
        urls = [url for url in urls if not url.startswith(("data:", "blob:"))]
        assert set(urls) <= {self.url}
        return urls

    def run(self, script, *arguments):
        """Once the page has caught up with the selection, also where it is out of sight."""
        script = f"""while (document.querySelector("[aria-busy]"))
                await new Promise((resume) => setTimeout(resume));
            {script}"""
        result = self.driver.execute_script(f"return (async () => {{ {script} }})()", *arguments)
        self.check()
        return result

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((n) => n.textContent)"
        return self.run(script, selector)

    def find(self, selector, text=None):
        """The first match, or the first with just that text, scrolled into view."""
        script = """const [selector, text] = arguments;
            const node = [...document.querySelectorAll(selector)]
                .find((each) => text === null || each.textContent === text);
            node.scrollIntoView({ block: "center" });
            return node"""
        return self.run(script, selector, text)

    def click(self, selector, text=None):
        self.find(selector, text).click()
        self.check()

    def actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.driver, duration=0)

    def tooltip(self, selector=None):
        """The lines that show, after moving the pointer over the first match."""
        if selector:
            self.actions().move_to_element(self.find(selector)).perform()
        return self.texts("#tooltip:not([hidden]) div")

    def press(self, *keys):
        """Each is text, the name of a key such as ENTER, or SHIFT+ before that."""
        from selenium.webdriver import Keys

        actions = self.actions()
        for key in keys:
            name = key.removeprefix("SHIFT+")
            if name != key:
                actions.key_down(Keys.SHIFT)
            actions.send_keys(getattr(Keys, name, name))
            if name != key:
                actions.key_up(Keys.SHIFT)
        actions.perform()
        self.check()

    def middle_of(self, selector):
        script = """const box = document.querySelector(arguments[0]).getBoundingClientRect();
            return { x: box.x + box.width / 2, y: box.y + box.height / 2 }"""
        return self.run(script, selector)

    def drag(self, first, last):
        """With the mouse, from the middle of one match to that of the other."""
        self.find(first)
        start, end = self.middle_of(first), self.middle_of(last)
        for kind, place in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            press = {"button": "left", "buttons": 1, "clickCount": 1}
            self.command("Input.dispatchMouseEvent", type=kind, **place, **press)
        self.check()

    def touch(self, *selectors):
        """Taps a match, or slides a finger from one to the next."""
        self.find(selectors[0])
        for index, place in enumerate([self.middle_of(selector) for selector in selectors]):
            kind = "touchMove" if index else "touchStart"
            self.command("Input.dispatchTouchEvent", type=kind, touchPoints=[place])
        self.command("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.check()

    def wait_for(self, selector):
        wait_until(lambda: self.texts(selector))

    def address(self):
        return self.run("return location.hash")

    def table(self, section):
        """The rows that a section's first table shows, as {heading: text}."""
        script = """const table = document.querySelector(`${arguments[0]} table`);
            return [table.tHead.rows[0], ...table.tBodies[0].rows]
                .map((row) => [...row.cells].map((cell) => cell.textContent))"""
        headings, *rows = self.run(script, section)
        return [dict(zip(headings, row, strict=True)) for row in rows]

    def tiles(self):
        names, figures = self.texts(".tile > :first-child"), self.texts(".tile strong")
        return dict(zip(names, figures, strict=True))

    def save(self, section, kind):
        """Presses the section's first button for SVG, PNG or CSV. Returns the file."""
        folder = self.folder / f"saved-{len(list(self.folder.glob('saved-*')))}"
        folder.mkdir()
        self.command("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        self.click(f"{section} .tools button", kind)
        wait_until(lambda: list(folder.glob(f"*.{kind.lower()}")))
        return next(folder.glob(f"*.{kind.lower()}"))

    def saved_rows(self, section):
        with self.save(section, "CSV").open(newline="") as file:
            return list(csv.DictReader(file))

    def printed(self):
        """The text on A4 paper."""
        pdf = self.command("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)
        (self.folder / "page.pdf").write_bytes(base64.b64decode(pdf["data"]))
        self.check()
        command = [need("pdftotext"), "-layout", self.folder / "page.pdf", "-"]
        return subprocess.check_output(command, text=True, timeout=TIMEOUT_SECONDS)

    def visit_every_view(self):
        """Fails if one shows a value that a script has made a mess of."""
        script = """const all = (selector) => [...document.querySelectorAll(selector)];
            const mess = () => document.querySelector("main").innerHTML
                .match(/.{40}(NaN|undefined|null|Infinity|\\[object)/)?.[0];
            for (const id of all("section").map((node) => node.id)) {
                const views = Math.max(all(`#${id} .choice button`).length, 1);
                for (let view = 0; view < views; view++) {
                    all(`#${id} .choice button`)[view]?.click();
                    for (let i = 0; i < all(`#${id} th`).length; i++) all(`#${id} th`)[i].click();
                    all(`#${id} .more`)[0]?.click();
                    for (const mark of all(`#${id} .mark`).slice(0, 50)) {
                        mark.dispatchEvent(new PointerEvent("pointermove", { bubbles: true }));
                        const text = document.getElementById("tooltip").textContent;
                        if (/NaN|undefined|null/.test(text)) return text;
                    }
                    if (mess()) return mess();
                }
                all(`#${id} .choice button`)[0]?.click();
            }"""
        assert self.run(script) is None


@pytest.fixture
def browser(tmp_path):
    browser = Browser(chromium(), tmp_path)
    yield browser
    browser.reset()


@pytest.fixture
def show(sandbox, browser):
    """Opens the page of a Job, or of a run's folder."""

    def page(run, *options, address=""):
        run = run.write(sandbox.folder / "run") if isinstance(run, Job) else run
        sandbox.run("pwrwrap-report", "--format", "html", "-o", "page.html", *options, run)
        return browser.open(sandbox.folder / "page.html", address)

    return page
