"""The page of a real daemon, in Chromium. A test is a long visit, since each start is slow."""

import contextlib
import math
import signal
import zipfile

import pytest
from playwright.sync_api import expect

from granaryd.daemon.clock import Clock
from granaryd.daemon.config.load import load_config
from granaryd.daemon.lots.deeds import Result
from granaryd.daemon.records import Moment, Update
from granaryd.daemon.samples.index import Index
from granaryd.daemon.store.reader import read_ledger
from granaryd.daemon.store.writer import Store
from granaryd.daemon.timekeeper import Timekeeper
from rig.browser import DESKTOP, PHONE, chromium, drawn, page_url, show
from rig.disks import Disk
from rig.past import Past, hang
from rig.programs import eventually, granaryd
from rig.site import smell

DAYS = 40
LABEL, LOT, SENSOR = "东仓 <b>1</b> a/#", "=1+1 <img src=x> a/#", "<b>温</b>"
PLACES_M = {f"{c}{n}": (3 * x, 0, 1 + n) for x, c in enumerate("ABCDE") for n in range(2)}
PLACES_M[SENSOR] = PLACES_M.pop("C1")
ROUTES = ["", "alerts", "records", "system"]
ROUTES += [f"bin/north/{each}" for each in ("grain", "curves", "forecasts", "nose", "lot")]


@pytest.fixture
def visit(need_program):
    """Opens a page. No script of it may fail, and it may ask nothing of any other host."""
    need_program("chromium", "chromium")
    complaints = []

    def open_page(url, size):
        page = browser.new_context(**size).new_page()
        page.on("pageerror", complaints.append)
        page.on("console", lambda said: "Policy" in said.text and complaints.append(said.text))
        page.on("request", lambda each: url in each.url or complaints.append(each.url))
        page.goto(url)
        drawn(page)
        return page

    with chromium() as browser:
        yield open_page
    assert complaints == []


def with_a_past(site):
    """South is sound. North has a gap, a fan run, a result, and a sensor that has run hot."""
    site.top["timezone"] = "Asia/Shanghai"
    north, south = {}, dict.fromkeys(PLACES_M, 12.0)
    hang(site, "south", PLACES_M, south, sweep_every_s=43200)
    hang(site, "north", PLACES_M, north, ["ambient_c", "fan"], sweep_every_s=43200, label=LABEL)
    site.nose("main", "abc", {"north": smell([0.3, 0.1, 0.2])}, purge_s=600)
    past = Past(site, DAYS)
    past.load(LOT, "north", "paddy", 13.0, ffa_mg_koh_per_100g=15)
    for day in (each / 2 for each in range(2 * DAYS) if not 30 < each < 40):
        north |= {each: 15 + 0.02 * day + n / 16 for n, each in enumerate(PLACES_M)}
        north |= {"ambient_c": 10 + 5 * math.sin(3 * day), "fan": float(12 < day < 14)}
        north[SENSOR] += 3 * max(day - 28, 0)
        past.read(day, "north", north)
        if day == 25:
            past.enter(Result(lot=LOT, ffa_mg_koh_per_100g=15.5))
            past.sniff([0.3, 0.1, 0.2])
    past.finish()


def send(page, opener, action, **typed):
    page.get_by_role("button", name=opener, exact=True).first.click()
    for name, value in typed.items():
        field = page.locator(f"dialog [name={name}]")
        setter = field.set_checked if value is True else field.fill
        (field.select_option if name == "crop" else setter)(value)
    page.locator("dialog").get_by_role("button", name=action, exact=True).click()
    return page.locator("dialog")


def confirm(dialog, words):
    expect(dialog.get_by_role("status")).to_contain_text(words)
    dialog.get_by_role("button", name="Done").click()


def assert_every_view_is_drawn_whole(page):
    for route in ROUTES:
        show(page, route)
        assert page.locator("main > :first-child > .notice.unsure:only-child").count() == 0, route
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
        assert page.locator("main img, main b:text-is('1'), main b:text-is('温')").count() == 0


def test_a_manager_finds_the_trouble_on_a_phone_and_answers_it(site, broker, visit):
    with_a_past(site)
    heard = broker.subscribe()
    url = page_url(site.run())
    heard.wait("south/state"), heard.wait("north/sweep")
    page = visit(url, PHONE)
    expect(page.locator(".verdict")).to_have_text("1 of 2 bins needs attention")
    expect(page.locator(".bin h2")).to_have_text([LABEL, "south"])
    expect(page.locator(".bin .badge")).to_have_text(["Critical", "OK"])
    expect(page.locator(".reason")).to_be_in_viewport()
    expect(page.locator(".bin.critical .figures")).to_contain_text("it may be spoiling")
    assert_every_view_is_drawn_whole(page)

    show(page, "")
    page.locator(".bin").first.tap()
    page.get_by_text("Evidence").first.tap()
    expect(page.locator("details[open] .facts")).to_contain_text(SENSOR)
    page.get_by_role("button", name="Acknowledge").first.tap()
    assert heard.wait("north/alert", state="acknowledged")["sensors"][0] == SENSOR
    expect(page.locator(".seen")).to_be_visible()

    hot = page.locator(f".cell[data-sensor='{SENSOR}'] text").first
    expect(page.locator(".reading")).to_contain_text(f"{SENSOR}: 50.9 °C")
    page.get_by_label("Against expected").check()
    expect(hot).to_have_text("+34.5")
    expect(page.locator(".cell[data-sensor=A1] text").first).to_have_text("0.0")
    page.get_by_label("Temperature", exact=True).check()
    page.get_by_label("Time").fill("0")
    expect(hot).to_have_text("16")
    page.get_by_label("Time").fill("130")
    expect(page.get_by_text("Nothing is stored for that time")).to_be_visible()
    page.locator(".cell[data-sensor=B0]").first.tap()
    expect(page.locator(".u-legend")).to_contain_text("B0")

    show(page, "bin/north/curves")
    expect(page.locator(".key li")).to_have_text(
        ["alert", "laboratory result", "fan ran", "nothing read"]
    )
    expect(page.get_by_role("row").filter(has_text="Gap")).to_contain_text("5 days")
    show(page, "bin/north/forecasts")
    ffa = heard.payloads("north/prediction/ffa")[-1]
    expect(page.locator("section", has_text="Fatty acids")).to_contain_text(f"{ffa['low']:.1f}")

    show(page, "bin/north/nose")
    page.locator(".rows button").last.tap()
    expect(page.locator(".rows button").last).to_have_attribute("aria-pressed", "true")
    refused = send(page, "Label this sniff", "Save", label="=1+1", group="罐 1")
    expect(refused.get_by_role("alert")).to_contain_text("as a formula")
    refused.get_by_label("Label").fill("<b>霉</b>")
    refused.get_by_role("button", name="Save").click()
    confirm(refused, "Labelled 1 as <b>霉</b>")
    expect(page.locator(".rows button").last).to_contain_text("<b>霉</b>")
    ((_, row),) = Index(site.folder / "state/sniffs/main/index.csv").rows()
    assert (row["label"], row["group"], row["source"]) == ("<b>霉</b>", "罐 1", "north")

    desktop = visit(url, DESKTOP)
    assert_every_view_is_drawn_whole(desktop)
    with desktop.expect_popup() as report:
        desktop.get_by_role("link", name="Report").click()
    expect(report.value.locator("h1")).to_contain_text(LOT)
    assert report.value.locator("img[src=x]").count() == 0 < report.value.locator("svg").count()
    show(desktop, "records")
    desktop.locator("[name=bin]").select_option("north")
    with desktop.expect_download() as download:
        desktop.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename.endswith(".xlsx")
    assert "xl/workbook.xml" in zipfile.ZipFile(download.value.path()).namelist()


def test_a_new_site_behind_a_password_from_its_first_lot_to_its_breakdown(site, broker, visit):
    (site.folder / "password").write_text("correct 马 battery\n", "utf-8")
    site.sections["web"]["password_file"] = "password"
    site.top["timezone"] = "Asia/Shanghai"
    hang(site, "south", PLACES_M, dict.fromkeys(PLACES_M, 12.0), bus="far", sweep_every_s=1)
    hang(site, "north", PLACES_M, dict.fromkeys(PLACES_M, 15.0))
    nose = site.nose("main", "abc", {"north": smell([0.3, 0.1, 0.2])}, sample_s=600)
    daemon = site.run()
    page = visit(page_url(daemon), DESKTOP)
    page.get_by_label("Password").fill("wrong")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("alert")).to_have_text("That is not the password.")
    page.get_by_label("Password").fill("correct 马 battery")
    page.keyboard.press("Enter")
    expect(page.locator(".bin .badge")).to_have_text(["Unsure", "OK"])
    assert_every_view_is_drawn_whole(page)

    lot = {"lot": LOT, "crop": "paddy", "harvested_s": "2020-10-01", "level_m": "1.5"}
    lot["at_s"] = "2020-10-02T00:00"
    dialog = send(page, "Load a lot", "Save", **lot, moisture_pct="0.13", by="李")
    expect(dialog.get_by_role("alert")).to_contain_text("Moisture of 0.13 is impossible")
    dialog.get_by_label("Moisture").fill("13")
    dialog.get_by_label("Mass").fill("1,200")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Write 1200 if it is thousands")
    dialog.get_by_label("Mass").fill("1200")
    dialog.get_by_role("button", name="Save").click()
    confirm(dialog, "5 of the 10 sensors of north lie in grain")
    confirm(send(page, "Laboratory result", "Save", ffa_mg_koh_per_100g="12,4"), "fatty acids 12.4")
    expect(page.get_by_role("row", name="2. Result")).to_be_visible()
    confirm(send(page, "Correct", "Save", ffa_mg_koh_per_100g="21.4"), "fatty acids 21.4")
    expect(page.locator(".corrected")).to_contain_text("fatty acids 21.4")
    eventually(lambda: 1 in nose.pumps_on())
    confirm(send(page, "Start a fumigation", "Start", days="14"), "Shut its hand valve")
    assert 1 not in nose.pumps_on()
    confirm(send(page, "End the fumigation", "End", released=True), "Sniffs and CO2 resume")
    ledger = read_ledger(site.folder / "state")
    assert [each.by for each in ledger.entries] == ["李 on the page"] * 5
    assert ledger.lot(LOT).load.harvested_s == 1601524800  # noon in Shanghai
    assert ledger.lot(LOT).load.at_s == 1601568000
    assert (ledger.deeds[2].ffa_mg_koh_per_100g, ledger.sealed()) == (21.4, {})

    show(page, "bin/south/lot")
    confirm(
        send(page, "Load from another lot", "Save", lot="B", level_m="0"), "paddy, from lot =1+1"
    )
    confirm(send(page, "Withdraw", "Withdraw"), "withdraw")

    def look_again():
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        return page.locator("main").inner_text()

    show(page, "")
    expect(page.locator(".bin.ok h2")).to_have_text("south")
    daemon.process.send_signal(signal.SIGSTOP)  # it neither answers nor refuses
    page.clock.set_fixed_time(page.evaluate("Date.now()") / 1000 + 20)
    assert "No contact" in look_again() and page.locator(".ok").count() == 0
    daemon.process.send_signal(signal.SIGCONT)
    expect(page.locator(".bin.ok h2")).to_have_text("south")

    site.lines["far"].unplug()
    broker.stop()
    eventually(lambda: "None of its sensors gives a reading" in look_again())
    assert "No alert goes out to phones" in look_again() and page.locator(".ok").count() == 0
    assert daemon.stop() == 0
    eventually(lambda: "No contact" in look_again())
    assert daemon.log_path.read_text().count("correct 马") == 0


def test_a_restored_site_with_a_wrong_clock_is_asked_about_gas_and_fills_its_disk(
    site, broker, visit, cli, request
):
    request.addfinalizer((disk := Disk(site.folder / "state", "size=40m")).close)
    for name in "north", "south":
        hang(site, name, PLACES_M, dict.fromkeys(PLACES_M, 12.0), sweep_every_s=1)
    smells = dict.fromkeys(["north", "south"], smell([0.3, 0.1, 0.2]))
    site.nose("main", "abc", smells, warm_up_s=600)
    config, later = site.write(), Moment(0, Clock().now().utc_s + 3 * 86400, True)
    with contextlib.closing(Store(load_config(config))) as store:
        store.commit(Update(memory=Timekeeper({}, later, "an earlier boot").saved(0)))
    for command in "backup", "restore":
        granaryd(command, site.folder / "a.zip", "--force", "--config", config, check=True)
    heard = broker.subscribe()
    url = page_url(site.run())
    heard.wait("north/state"), heard.wait("south/state")
    page = visit(url, PHONE)
    expect(page.locator(".reason").first).to_contain_text("Under fumigation? The store is a backup")
    expect(page.get_by_role("link", name="Store restored", exact=True)).to_be_in_viewport()
    show(page, "system")
    warnings = page.locator(".checks li", has=page.locator(".icon.warning"))
    expect(warnings).to_contain_text(["Store restored", "3 days behind"])
    assert ["store", "warning"] in [
        each.split()[:2] for each in cli("status", "--config", config).out.splitlines()
    ]

    show(page, "bin/north")
    confirm(send(page, "It is not", "Confirm", checked=True), "bin north")
    heard.wait("north/alert", kind="fumigation_unknown", state="cleared")
    show(page, "")
    expect(page.locator(".verdict")).to_have_text("1 of 2 bins needs attention")

    disk.fill()
    heard.wait("system/alert", kind="store_fault")
    show(page, "bin/south/lot")
    expect(page.locator(".tab h2").first).to_have_text("Under fumigation?")
    lot = {"lot": "B", "crop": "paddy", "harvested_s": "2020-10-01", "level_m": "0"}
    confirm(send(page, "Load a lot", "Save", **lot, moisture_pct="13"), "bin south")
    expect(dialog := send(page, "It is", "Save")).to_contain_text("CUT THE POWER")
    confirm(dialog, "draws no air")
    expect(page.get_by_role("row", name="Fumigation")).to_be_visible()
    assert read_ledger(disk.folder).lots == {}
    show(page, "system")
    expect(page.locator(".checks li", has_text="cannot be written")).to_contain_text("is full")
