"""The report's page, opened as a file in headless Chromium."""

import json
import os
import shutil

import polars as pl
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from scans import DATES, FileSystem, convert_scans, make_random_scans, run_json_command

MARKUP = ["<script>", "<script>document.title='taken'<", "script><img src=x onerror=alert(1)><!--"]


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        (pytest.fail if os.environ.get("HIVIZE_REQUIRE_CHROMIUM") else pytest.skip)(
            "needs chromium and chromedriver"
        )
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in (
        "headless",
        "disable-gpu",
        "disable-quic",
        "disable-component-update",
        "window-size=1280,900",
    ):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


class Page:
    """Opens a report, and checks that it logs no error, makes no other request, and fits the window."""

    def __init__(self, browser, hivize, *flags):
        self.browser = browser
        self.figures = run_json_command(hivize, "report", "-o", "report.html", *flags)
        url = (hivize.directory / "report.html").as_uri()
        browser.get("about:blank")
        browser.get_log("performance")
        browser.get(url)
        events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
        requests = [
            e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"
        ]
        assert requests == [url]
        assert browser.get_log("browser") == []
        assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        assert not {"NaN", "undefined", "null", "false"} & set(
            self.texts("body")[0].replace(",", " ").split()
        )

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText ?? e.textContent)"
        return self.browser.execute_script(script, selector)

    def column(self, section, number):
        return self.texts(f"#{section} td:nth-child({number})")

    def sort(self, section, heading):
        self.browser.find_element(By.XPATH, f"//*[@id='{section}']//button[.='{heading}']").click()


def format_bytes(size):
    power = max(0, size.bit_length() - 1) // 10
    return f"{size / 1024**power:.1f} {' KMGTP'[power]}iB" if power else f"{size} B"


def test_page_shows_units_and_sorts_tables(browser, hivize):
    convert_scans(hivize, make_random_scans(1, {"b": 300, "a": 200, "c": 100}))
    page = Page(browser, hivize)
    totals, tlds = page.figures["totals"], page.figures["tlds"]
    assert json.loads(page.texts("#report")[0]) == page.figures
    sizes = [format_bytes(totals[name]) for name in ("bytes", "allocated_bytes", "cold_bytes")]
    assert page.texts(".tile strong") == [*sizes[:2], f"{totals['files']:,}", sizes[2]]
    assert (
        page.texts("#largest_tlds .value")
        == page.column("tlds", 3)
        == [format_bytes(t["bytes"]) for t in tlds]
    )
    tracks = "return [...document.querySelectorAll('#largest_tlds .track')]"
    widths = browser.execute_script(
        tracks + ".map(t => [...t.children].reduce((w, i) => w + i.offsetWidth, 0))"
    )
    assert widths == pytest.approx([widths[0] * t["bytes"] / tlds[0]["bytes"] for t in tlds], abs=2)
    assert page.texts("#access_ages .label")[3:5] == ["180 \u2013 365 days", "1 \u2013 2 years"]
    assert page.texts("#file_sizes .label")[:2] == ["Empty", "1 B \u2013 1 kB"]
    assert {"0 B", *DATES} < set(page.texts("#growth text"))
    assert len(page.texts("#churn rect")) == 2 * 3
    assert page.texts(".partial") == []

    page.sort("tlds", "tld")
    assert page.column("tlds", 1) == ["a", "b", "c"]
    page.sort("tlds", "tld")
    assert page.column("tlds", 1) == ["c", "b", "a"]
    page.sort("cold_directories", "Allocated size")
    allocated = sorted((tree["allocated_bytes"] for tree in page.figures["cold_directories"]), reverse=True)
    assert page.column("cold_directories", 5) == [format_bytes(size) for size in allocated]


def test_five_thousand_tlds_stay_readable(browser, hivize):
    rows = FileSystem(2, {f"project{n}": 1 for n in range(5000)}).scan()
    convert_scans(hivize, {DATES[0]: rows})
    page = Page(browser, hivize)
    assert len(page.texts("#largest_tlds .label")) == 12
    assert page.column("tlds", 1) == [tld["tld"] for tld in page.figures["tlds"]]
    assert browser.execute_script("return document.body.offsetHeight") < 3000
    page.sort("tlds", "tld")
    assert page.column("tlds", 1) == [f"project{n}" for n in range(5000)]
    browser.find_element(By.CSS_SELECTOR, "#tlds input").send_keys("Project499")
    assert page.column("tlds", 1) == ["project499", *(f"project499{n}" for n in range(10))]


def test_markup_in_names_is_rendered_as_text(browser, hivize):
    tld = MARKUP[0]
    directory = "/".join(["/data", *MARKUP])
    rows = FileSystem(0, {"ab": 1}).scan().with_columns(path=pl.lit(f"{directory}/<script>"), tld=pl.lit(tld))
    convert_scans(
        hivize, {DATES[0]: rows.with_columns(access=pl.datetime(2001, 1, 1), modify=None, mode=pl.lit("-"))}
    )
    page = Page(browser, hivize)
    assert page.column("cold_directories", 1) == [directory]
    assert page.column("tlds", 1) == page.texts("#largest_tlds .label") == [tld]
    assert page.texts("img") == [] and len(page.texts("script")) == 2
    assert Page(browser, hivize, "--tld", tld).texts("h1") == [f"Storage report: {tld}"]
    assert browser.title == f"Storage report: {tld}, {DATES[0]}"


def test_a_partial_scan_and_missing_columns_are_explained(browser, hivize):
    scans = {
        acq: rows.select("path", "tld") for acq, rows in make_random_scans(1, {"a": 20, "b": 20}).items()
    }
    convert_scans(hivize, scans | {DATES[-1]: scans[DATES[-1]].filter(tld="a")})
    page = Page(browser, hivize)
    assert page.texts(".partial")[0].startswith("Partial scan: it lacks 1 tld")
    assert page.column("scans", 1) == [f"{DATES[2]} (partial)", DATES[1], DATES[0]]
    assert page.texts("h2") == ["Largest tlds", "Growth", "Churn", "Top-level directories", "Scans"]
    assert "Left out: owners, since the scan has no column 'uid'." in page.texts("footer p")
