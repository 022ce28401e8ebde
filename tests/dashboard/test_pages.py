import json
import re

from playwright.sync_api import expect

from tests.support.jobs import cisr, trouble
from tests.support.servers import until

SEARCH = {"kind": "optimized", "random_rounds": 2, "guided_rounds": 0, "interventions": ["none"]}
ORANGE_PIXELS = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return new Uint32Array(data.buffer).filter((pixel) => pixel === 0xff2b8aee).length;
}"""


def section(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title))


def test_a_command_is_typed_and_its_film_and_result_change_together(page, reins, cartpole):
    page.goto(f"/#/jobs/{cartpole['id']}")
    page.get_by_role("link", name="Command it").click()
    expect(page.locator("img.screen:visible:not([aria-busy])")).to_have_count(2)
    second, held = section(page, "Command B"), []
    report, screen = second.get_by_role("status"), second.locator("img")
    old_film = screen.get_attribute("src")
    page.route("**/video?*", lambda route: held.append(route), times=1)
    second.get_by_label("Horizon", exact=True).fill("20")
    second.get_by_label("Horizon", exact=True).press("Enter")
    until(lambda: report.inner_text() == "Playing…" and held)
    expect(screen).to_have_attribute("aria-busy", "true")
    held[0].continue_()
    expect(report).to_contain_text(re.compile(r"Asked for \S+ in 20 steps"))
    assert screen.get_attribute("src") != old_film

    page.route("**/video?*", lambda route: route.abort())
    second.get_by_label("Return", exact=True).fill("12,5")
    second.get_by_label("The horizon follows the return").check()
    request = {"command": {"desired_return": 12.5}, "episodes": 1, "seed": 0}
    played = reins.post(f"agents/{cartpole['result']['agent_id']}/rollouts", request)
    horizon, earned = played["command"]["desired_horizon"], played["mean_return"]
    expect(report).to_contain_text(f"Asked for 12.5 in {horizon:g} steps. Earned {earned:g} in")
    expect(screen).to_be_hidden()


def test_a_cisr_job_shows_its_search_every_failure_the_mix_and_the_triggers(page, reins):
    params = {"teachers": ["bandit", SEARCH], "students": 6, "units": 2, "steps_per_unit": 400}
    job = reins.run(cisr(name="mixed") | {"params": params})
    page.goto(f"/#/jobs/{job['id']}")
    expect(page.get_by_text("Best possible success rate")).to_be_visible()
    searched = job["result"]["teachers"][1]
    counts = sum(searched["training_failures"]["values"]), searched["search_failures"]
    assert min(counts) > 0
    expect(section(page, "Failures, over all").locator("tr").last.locator("td")).to_contain_text(
        ["optimized", *(f"{count:,.0f}" for count in counts)]
    )
    expect(section(page, "its rounds").locator("tbody tr")).to_have_count(2)

    picked = reins.metrics(job["id"])[0]["interventions"]
    mix = ", ".join(f"{name} ({count})" for name, count in sorted(picked.items()))
    assert len(picked) > 1
    expect(page.locator(".timeline").first).to_contain_text(f"0: {mix}")
    expect(page.locator(".bar > span").first.locator("span")).to_have_count(len(picked))

    lake = page.locator("canvas.lake")
    page.get_by_role("slider").fill("0")
    expect(page.get_by_text(f"Unit 0, under {mix}")).to_be_visible()
    assert lake.evaluate(ORANGE_PIXELS) > 0
    page.get_by_label("Teacher").select_option("optimized")
    expect(page.get_by_text("Unit 0, under none")).to_be_visible()
    assert lake.evaluate(ORANGE_PIXELS) == 0

    page.route("**/video?*", lambda route: route.abort())
    page.get_by_role("link", name="Watch it").first.click()
    expect(page.locator("h1")).to_have_text("mixed · bandit")
    expect(page.locator("dl")).to_contain_text(re.compile(r"TeacherbanditSuccess rate[a-z ]+\d"))


def test_no_two_colours_are_alike(page):
    colours = (
        "async () => [...Array(200).keys()].map((await import('./dashboard/chart.js')).colour)"
    )
    assert len(set(page.evaluate(colours))) == 200


def test_a_cisr_study_tells_its_teachers_and_maps_apart_and_marks_the_best(page, reins):
    maps = [["SFFG", "FFFF", "FFFF", "HFFF"], ["SFFG", "FFFF", "FFFF", "FFFH"]]
    unnamed = [{"kind": "fixed", "intervention": {"distance": n}} for n in (1, 2)]
    job = cisr() | {"params": {"students": 2, "units": 1, "steps_per_unit": 400}}
    grid = {"env_kwargs.map": maps, "params.teachers": [unnamed]}
    study = reins.post("studies", {"job": job, "grid": grid})
    summary = reins.get(f"studies/{study['id']}", wait=120)["summary"]
    page.goto(f"/#/studies/{study['id']}")
    means = section(page, "Means")
    rows = means.locator("tbody tr")
    expect(rows.last.locator("code")).to_have_text(["\n".join(maps[1]), json.dumps(unnamed)])
    marks = ["best" * row["best"] for row in summary]
    assert marks.count("best") == 2
    expect(rows.locator("td:first-child")).to_have_text(marks)
    expect(means).not_to_contain_text("Best student")


def test_a_failed_job_and_a_missing_one_say_so(page, reins):
    page.goto(f"/#/jobs/{reins.submit(trouble(fault='raise'))}")
    expect(page.locator("main .alert")).to_contain_text("the valve is stuck")
    page.goto("/#/jobs/job_0")
    expect(page.locator("main .alert")).to_contain_text("there is no job")
