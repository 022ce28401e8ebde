import re

import pytest
from playwright.sync_api import expect

from core.cisr.teacher.kinds import teacher
from core.safety.choices import UnknownNameError
from tests.support.jobs import udrl
from tests.support.servers import until

WHOLE, NUMBER, TEXT = ([{"type": kind}] for kind in ("integer", "number", "string"))
WHOLES, NAMES = ([{"type": "array", "items": items[0]}] for items in (WHOLE, TEXT))
READ = """async (cases) => {
  const { read } = await import("./dashboard/form/reading.js");
  return cases.map((given) => { try { return read(...given) } catch (e) { return e.message } });
}"""


def field(page, name):
    return page.locator(f"[name='{name}']")


def opened(page, kind):
    page.wait_for_url(re.compile(f"#/{kind}/"))
    return page.url.partition("#/")[2]


def test_values_are_read_as_people_type_them(page):
    cases = [
        *(
            (typed, WHOLE, 100_000)
            for typed in ("100,000", "100.000", " 100 000", "100_000", "1E5")
        ),
        *((typed, NUMBER, -0.001) for typed in ("-0,001", "−.001", "-1e-3")),
        ("1.000.000", NUMBER, 10**6),
        ("1.125", NUMBER, 1.125),
        ("100.000", NUMBER, "“100.000” is ambiguous; write 100000 or 100."),
        ("1,500", NUMBER, "“1,500” is ambiguous; write 1500 or 1.5."),
        ("0x10", WHOLE, "“0x10” is not a number."),
        *((typed, WHOLES, [64, 128]) for typed in ("64,128", "[64, 128]", "64 128")),
        ("1,024", WHOLES, "Commas part the numbers, so write each without one."),
        *(
            (typed, NAMES, ["hr", "back:6"])
            for typed in ("hr, back:6,", "[hr,back:6]", "hr\nback:6")
        ),
        ('"hr", {"kind": "bandit"}', NAMES, ["hr", {"kind": "bandit"}]),
    ]
    assert page.evaluate(READ, [case[:2] for case in cases]) == [case[2] for case in cases]


def test_the_form_keeps_what_was_typed_and_shows_defaults_faults_and_teachers(page):
    page.get_by_role("link", name="New job").click()
    steps = field(page, "params.total_steps")
    field(page, "env").select_option("LunarLander-v3")
    field(page, "env_kwargs.gravity").fill("-20")
    field(page, "params.target_return").fill("200")
    field(page, "algorithm").select_option("cisr")
    expect(field(page, "params.teachers")).to_have_attribute("placeholder", '["narrow-wide"]')
    with pytest.raises(UnknownNameError) as unknown:
        teacher("?")
    assert sorted(page.locator(".glossary dt").all_text_contents()) == sorted(unknown.value.known)

    field(page, "env").select_option("Trouble-v0")
    field(page, "algorithm").select_option("udrl")
    expect(steps).to_have_attribute("placeholder", re.compile(r"^\d+$"))
    field(page, "env").select_option("LunarLander-v3")
    expect(field(page, "params.target_return")).to_have_value("200")
    page.get_by_role("button", name="Train").click()
    expect(page.locator("label:has([aria-invalid])")).to_contain_text(["greater than -12"])
    expect(field(page, "env_kwargs.gravity")).to_be_focused()


def test_train_pressed_again_after_a_lost_reply_gives_one_job_which_can_be_finished(page, reins):
    page.goto("/#/new")
    field(page, "env").select_option("Trouble-v0")
    for name, typed in {"name": "twice", "params.total_steps": "10.000.000"}.items():
        field(page, name).fill(typed)
    field(page, "env_kwargs.delay").fill("0,0002")
    page.route(re.compile(r"/v1/jobs\?$"), lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_text("Press Train again")).to_be_visible()
    page.get_by_role("button", name="Train").click()
    path = opened(page, "jobs")
    [job] = reins.get("jobs", name="twice")["items"]
    assert (path, reins.get(path)["params"]["total_steps"]) == (f"jobs/{job['id']}", 10**7)

    curve = page.locator(".chart[data-points]").first
    points = int(curve.get_attribute("data-points"))
    until(lambda: int(curve.get_attribute("data-points")) > points)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Finish").click()
    expect(page.get_by_role("link", name="Command it")).to_be_visible()


def test_a_job_is_run_again_with_a_change_and_compared(page, reins):
    params = {"total_steps": 300, "hidden_sizes": [8, 4], "delayed_reward": True}
    first = reins.run(udrl("Trouble-v0", seed=5, name="again") | {"params": params})
    page.goto(f"/#/jobs/{first['id']}")
    page.get_by_role("link", name="Run again with changes").click()
    expect(field(page, "params.hidden_sizes")).to_have_value("[8, 4]")
    expect(field(page, "params.batch_size")).to_have_value("")
    field(page, "params.learning_rate").fill("0.00025")
    page.get_by_role("button", name="Train").click()
    assert reins.get(opened(page, "jobs"))["params"] == first["params"] | {"learning_rate": 0.00025}

    page.goto("/#/jobs?name=again")
    for index in (1, 0):
        page.get_by_role("checkbox").nth(index).check()
    page.get_by_role("button", name="Compare").click()
    differing = page.locator("section", has_text="Settings that differ").locator("td")
    usual = str(first["params"]["learning_rate"])
    expect(differing).to_have_text(["params.learning_rate", usual, "0.00025"])
    expect(page.locator(".chart").first).to_contain_text(re.compile("1. again.*2. again"))


def test_a_study_from_its_form_shows_each_setting_as_given(page, reins):
    page.goto("/#/studies")
    page.get_by_role("link", name="New study").click()
    field(page, "env").select_option("Trouble-v0")
    for name, typed in {"name": "=<b>", "seeds": "0", "params.total_steps": "300"}.items():
        field(page, name).fill(typed)
    page.get_by_role("button", name="Vary a setting").click()
    page.get_by_label("Setting to vary").select_option("params.learning_rate")
    page.get_by_label("Value 1").fill("0.0001")
    page.get_by_label("Value 2").fill("3")
    page.get_by_role("button", name="Run the study").click()
    expect(page.get_by_label("Value 2")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Value 2").fill("3e-4")
    page.get_by_role("button", name="Run the study").click()
    expect(page.get_by_text("2 succeeded")).to_be_visible()
    expect(page.locator("td code")).to_have_text(["0.0001", "0.0003", "0.0003", "0.0001"])
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert "'=<b>,0.0003," in download.value.path().read_text()
