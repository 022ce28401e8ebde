import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.jobs import trouble
from tests.support.servers import TOKEN, until

HOSTILE = "<script>window.hacked=1</script><img src=x>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, reins):
    """Signed in by the printed link. It must log no error and ask no other host for anything."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: reins.url in request.url or faults.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(reins.cli("dashboard").stdout.strip())
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    yield page
    page.close()
    assert faults == []


def test_a_job_goes_from_the_form_to_a_growing_curve_and_is_cancelled_and_deleted(page, reins):
    page.get_by_role("link", name="New job").click()
    page.select_option("[name=env]", "Trouble-v0")
    page.fill("[name=name]", HOSTILE)
    page.fill("[name='params.total_steps']", "1e7")
    page.fill("[name='env_kwargs.delay']", "0.0005")
    page.get_by_role("button", name="Train").click()

    expect(page.locator("h1")).to_have_text(HOSTILE)
    curve = page.locator(".chart[data-points]").first
    points = int(curve.get_attribute("data-points"))
    until(lambda: int(curve.get_attribute("data-points")) > points)

    page.get_by_role("link", name="Jobs").click()
    row = page.get_by_role("row").filter(has_text=HOSTILE)
    row.get_by_role("button", name="Cancel").click()
    expect(row).to_contain_text("cancelled")
    assert page.evaluate("window.hacked") is None
    row.get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)


def test_an_agent_plays_two_commands_side_by_side(page, reins, cartpole):
    page.goto(f"{reins.url}/#/jobs/{cartpole['id']}")
    page.get_by_role("link", name="Command it").click()
    expect(page.locator("img.screen:visible")).to_have_count(2)
    second = page.locator("section").filter(has_text="Command B")
    slider = second.get_by_label("Return")
    slider.press("Home")
    command = {"command": {"desired_return": float(slider.input_value())}, "episodes": 1, "seed": 0}
    earned = reins.post(f"agents/{cartpole['result']['agent_id']}/rollouts", command)["mean_return"]
    expect(second.get_by_role("status")).to_contain_text(f"Earned {earned:g} in")
    assert page.locator(".chart").get_attribute("data-points")


def test_a_cisr_job_from_the_form_shows_its_table_curves_curriculum_and_map(page):
    page.get_by_role("link", name="New job").click()
    page.select_option("[name=algorithm]", "cisr")
    page.fill("[name='params.teachers']", "none, back:6")
    page.fill("[name='params.units']", "3")
    page.fill("[name='env_kwargs.map']", "sfff\nffff\nhfff\nffff\nfffg\n")
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_role("link", name="Watch it")).to_have_count(2)
    expect(page.locator(".chart[data-points='3']")).to_have_count(4)
    expect(page.locator(".timeline")).to_contain_text("back:6")
    page.get_by_label("Teacher").select_option("back:6")
    page.get_by_role("slider").fill("0")
    expect(page.get_by_text(re.compile(r"Unit \d, under back:6"))).to_be_visible()


def test_the_lake_is_played_with_the_arrow_keys(page):
    page.get_by_role("link", name="Lake", exact=True).click()
    report = page.get_by_role("status")
    for teacher, ending in (("back:6", "put you back"), ("none", "fell into a hole")):
        page.get_by_label("Teacher").select_option(teacher)
        expect(report).to_contain_text("Steps 0,")
        for step in range(1, 200):  # a hole lies two cells below the start
            page.keyboard.press(("ArrowLeft", "ArrowDown")[step % 2])
            expect(report).to_contain_text(f"Steps {step},")
            if re.search("put you back|You", report.inner_text()):
                break
        expect(report).to_contain_text(ending)


def test_failures_and_studies_are_shown(page, reins):
    failed = reins.submit(trouble(fault="raise"))
    page.goto(f"{reins.url}/#/jobs/{failed}")
    expect(page.locator("main .alert")).to_contain_text("the valve is stuck")
    reins.post("studies", {"job": trouble(), "seeds": [0, 1], "name": HOSTILE})
    page.get_by_role("link", name="Studies").click()
    page.get_by_role("link", name=HOSTILE).click()
    expect(page.get_by_text("2 succeeded")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert HOSTILE in download.value.path().read_text()


def test_a_stranger_is_asked_for_the_token(browser, reins):
    page = browser.new_page()
    page.goto(reins.url)
    for token, shown in (("wrong", "The token was refused."), (f" {TOKEN} ", "New job")):
        page.get_by_label("Access token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text(shown)).to_be_visible()
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    page.close()
