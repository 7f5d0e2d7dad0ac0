"""The console in headless Chromium. DBWEIR_TEST_PICTURES names a folder for screenshots."""

import json
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import TIMEOUT_S
from judge import wait_same
from served import JOBS, TOKEN, Served
from test_cutover import clerks_admitted
from testbed import clerk, ident

MARKUP = "<img src=x onerror=alert(1)>"

pytestmark = pytest.mark.any_flavour


@pytest.fixture
def page():
    """A script's error, a broken content policy or an alert fails the test."""
    expect.set_options(timeout=TIMEOUT_S * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        page = browser.new_page(viewport={"width": 1180, "height": 760}, reduced_motion="reduce")
        page.set_default_timeout(TIMEOUT_S * 1000)
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
        yield page
        browser.close()
    assert not problems


def picture(page, name):
    if folder := os.environ.get("DBWEIR_TEST_PICTURES"):
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=f"{folder}/{name}-{scheme}.png")


def press(page, role, name):
    """By keyboard."""
    control = page.get_by_role(role, name=name, exact=True)
    expect(control).to_be_visible()
    control.press("Enter")


def shows(page, text):
    expect(page.locator("main").get_by_text(text).first).to_be_visible()


def test_a_job_is_created_and_followed_to_a_clean_verification(
    dbweir, tmp_path, page, app, source, postgres
):
    source.query(f"CREATE TABLE {ident('app', MARKUP)} (id INT PRIMARY KEY, note TEXT, born DATE)")
    row = f"(1, '{MARKUP}', '0000-00-00')"
    source.script(f"SET sql_mode = ''; INSERT INTO {ident('app', MARKUP)} VALUES {row}")
    (tmp_path / "jobs").mkdir()
    api = Served(dbweir, "serve", tmp_path / "jobs")
    page.goto(api.url)
    press(page, "link", "New job")
    page.get_by_label("Name", exact=True).fill("app")
    page.get_by_label("Source", exact=True).fill(app)
    page.get_by_label("Target", exact=True).fill(postgres.url())
    press(page, "button", "Check")
    page.get_by_label("Token", exact=True).fill(TOKEN)
    page.keyboard.press("Enter")
    shows(page, "The checks passed.")
    picture(page, "form")
    press(page, "button", "Check and create")

    # The target cannot hold the date, and the job says what to do about it.
    shows(page, "zero-date=null")
    picture(page, "failed")
    press(page, "button", "Remove")
    press(page, "button", "Remove the job")
    press(page, "link", "New job")
    page.get_by_label("Name", exact=True).fill("app")
    page.get_by_label("Source", exact=True).fill(app)
    page.get_by_label("Target", exact=True).fill(postgres.url())
    page.get_by_label("If a target table has rows").select_option("drop")
    page.get_by_label("Further options").fill('{"lossy": "zero-date=null"}')
    press(page, "button", "Check and create")
    shows(page, "streaming")
    press(page, "link", "Tables")
    shows(page, f"app.{MARKUP}")
    press(page, "link", "Altered values")
    press(page, "button", "Read from the target")
    shows(page, "0000-00-00")
    press(page, "link", "Schema")
    press(page, "button", "Make the report")
    shows(page, "not converted")
    press(page, "link", "Verification")
    press(page, "button", "Verify now")
    shows(page, "Equal: every field of 7 rows in 3 tables.")
    shows(page, MARKUP)
    picture(page, "equal")
    assert postgres.query(f'SELECT note FROM app."{MARKUP}"') == [(MARKUP,)]

    postgres.query(f"""UPDATE app."{MARKUP}" SET note = '<b>drift</b>'""")
    press(page, "button", "Verify now")
    shows(page, "<b>drift</b>")
    picture(page, "different")
    assert page.locator("main img, main b").count() == 0

    # Only the page is on trial here, so it is handed the long list.
    many = [
        {"table": f"app.t{n}", "state": "copying", "rows": n, "expected_rows": 10_000}
        for n in range(10_000)
    ]
    page.route("**/tables", lambda route: route.fulfill(json={"tables": many}))
    press(page, "link", "Tables")
    press(page, "button", "Next")
    shows(page, "101–200 of 10,000")
    page.get_by_label("Filter").fill("t987")
    expect(page.locator("tbody tr")).to_have_count(11)
    picture(page, "tables")
    api.run.stop()
    expect(page.get_by_text("The server does not answer")).to_be_visible()


@pytest.fixture
def shop(source, target):
    """An application that may write to either server."""
    with clerks_admitted(source, target):
        yield


def test_a_cut_over_is_confirmed_and_its_reverse_outlasts_the_server(
    shop, dbweir, tmp_path, page, source, target
):
    def writable():
        return [clerk.is_writable(server) for server in (source, target)]

    (tmp_path / "jobs").mkdir()
    job = {"source": source.url("shop"), "target": target.url(), "time-limit": 600}
    (tmp_path / "jobs/shop.json").write_text(json.dumps(job))
    api = Served(dbweir, "serve", tmp_path / "jobs")
    api.until("shop", "streaming")
    page.goto(f"{api.url}#/jobs/shop/cutover")
    shows(page, "streaming")
    press(page, "button", "Cut over")
    picture(page, "confirm")
    press(page, "button", "Cancel")
    press(page, "button", "Rehearse")
    press(page, "button", "Block writes briefly")
    page.get_by_label("Token", exact=True).fill(TOKEN)
    page.keyboard.press("Enter")
    shows(page, "The rehearsal went through")
    assert api("GET", f"{JOBS}/shop/cutover")["state"] == "none"
    assert clerk.is_writable(source)

    press(page, "button", "Cut over")
    press(page, "button", "Block writes on the source")
    shows(page, "The target now takes the writes")
    picture(page, "switched")
    assert writable() == [False, True]
    api.run.stop()

    target.query("UPDATE shop.desks SET orders = orders + 100")
    api = Served(dbweir, "serve", tmp_path / "jobs")
    job = api.until("shop", "streaming")
    assert job["cut_over"] and f":{target.port}/" in job["source"]
    wait_same(api.run, target, source, "shop")
    page.goto(f"{api.url}#/jobs/shop")
    shows(page, "reverse sync: streaming")
    picture(page, "reverse")
    api.run.stop()
