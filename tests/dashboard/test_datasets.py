from playwright.sync_api import expect

from tests.support import jobs, logs


def test_a_file_is_uploaded_understood_learned_from_and_asked(page, tmp_path):
    table = logs.table(episodes=40, name=["<b>slow</b>", "fast"].__getitem__)
    (file := tmp_path / "tolls.csv").write_text(table.replace("reward", "Profit"))
    page.goto("/#/new-dataset")
    page.get_by_label("File").set_input_files(file)
    page.get_by_role("button", name="Upload").click()
    expect(page.locator(".fault:visible")).to_contain_text("no column is called 'reward'")
    page.get_by_label("Reward").fill("profit")
    page.get_by_role("button", name="Upload").click()

    expect(page.get_by_role("heading", name="tolls.csv")).to_be_visible()
    expect(page.get_by_role("row", name="action action choice")).to_contain_text(
        "<b>slow</b>, fast"
    )
    page.get_by_text("More parameters").click()
    page.get_by_label("Rounds").fill("2")
    page.get_by_role("button", name="Train").click()
    page.get_by_role("link", name="Command it").click()

    expect(page.get_by_text("Nothing was measured").first).to_be_visible()
    page.get_by_label("obs_question").fill("7")
    page.get_by_role("button", name="Decide").click()
    expect(page.get_by_role("status")).to_contain_text("unlike any in its log")


def test_an_agent_with_a_cost_has_a_frontier_and_a_budget(page, reins):
    job = jobs.udrl("Toll-v0", 3_000)
    job["params"]["cost"] = {"info": "toll"}
    page.goto(f"/#/agents/{reins.run(job)['result']['agent_id']}")
    expect(page.get_by_role("heading", name="The frontier")).to_be_visible()
    first = page.get_by_role("status").first
    expect(first).to_contain_text("Asked for its best in 20 steps")
    expect(first).to_contain_text("Cost:")
    page.get_by_label("Budget", exact=True).first.fill("7")
    page.keyboard.press("Enter")
    expect(first).to_contain_text("at a cost of at most 7.")
