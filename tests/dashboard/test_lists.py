from playwright.sync_api import expect

from tests.support.jobs import endless
from tests.support.servers import TOKEN, until

HOSTILE = "<script>window.hacked=1</script><img src=x>"


def test_cancel_names_its_job_and_asks_and_the_row_stays_under_the_pointer(page, reins):
    first, asked = reins.submit(endless(name=HOSTILE)), []
    page.reload()
    row = page.get_by_role("row").filter(has_text=HOSTILE)
    cancel, link = row.get_by_role("button", name="Cancel"), row.get_by_role("link")
    link.focus()
    cancel.hover()
    place, second = cancel.bounding_box(), reins.submit(endless(name="  "))
    with page.expect_response(lambda reply: "/v1/jobs?" in reply.url and second in reply.text()):
        pass
    assert cancel.bounding_box() == place
    page.mouse.move(0, 0)
    expect(page.get_by_role("link", name=second)).to_be_visible()  # a blank name gives way
    expect(link).to_be_focused()

    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    cancel.dblclick()
    assert asked[0].startswith(f"Cancel “{HOSTILE}” ({first})?")
    assert reins.get(f"jobs/{first}")["status"] != "cancelled"

    reins.post(f"jobs/{second}/cancel")
    page.on("dialog", lambda dialog: dialog.accept())
    cancel.click()
    row.get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
    assert page.evaluate("window.hacked") is None


def test_a_deleted_row_goes_though_a_poll_overtakes_the_lists_reply(page, reins):
    job, methods, held = reins.submit(endless(name="overtaken")), [], []
    reins.post(f"jobs/{job}/cancel")
    page.reload()
    row = page.get_by_role("row").filter(has_text="overtaken")

    def hold_the_first_list_after_the_delete(route):
        methods.append(route.request.method)
        held.append(route) if methods[-2:] == ["DELETE", "GET"] else route.continue_()

    page.route(lambda url: "/v1/jobs" in url, hold_the_first_list_after_the_delete)
    page.on("dialog", lambda dialog: dialog.accept())
    row.get_by_role("button", name="Delete").click()
    expect(row).to_have_count(0)
    assert held


def test_back_keeps_the_search_the_filter_the_page_and_the_scroll(page, reins):
    study = reins.post("studies", {"job": endless(name="Paged & 100%"), "seeds": [*range(80)]})
    reins.post(f"studies/{study['id']}/cancel")
    page.get_by_label("Status").select_option("cancelled")
    page.get_by_label("Search by name").fill(" paged & 100% ")
    page.get_by_role("button", name="Older").click()
    links = page.locator("tbody a")
    expect(links).to_have_count(30)
    links.last.scroll_into_view_if_needed()
    scrolled = page.evaluate("new Promise(done => requestAnimationFrame(() => done(scrollY)))")
    links.last.click()

    page.once("dialog", lambda dialog: dialog.accept("Paged & 100% renamed"))
    page.get_by_role("button", name="Rename").click()
    expect(page.locator("h1")).to_have_text("Paged & 100% renamed")
    page.go_back()
    expect(links).to_have_count(30)
    expect(links.last).to_contain_text("renamed")
    expect(page.get_by_label("Status")).to_have_value("cancelled")
    expect(page.get_by_label("Search by name")).to_have_value("paged & 100%")
    assert page.evaluate("scrollY") == scrolled > 0
    reins.client.delete(f"/v1/studies/{study['id']}")


def test_no_token_can_lock_a_browser_out(page):
    page.get_by_role("button", name="Sign out").click()
    token = page.get_by_label("Access token")
    for typed, shown in ((f"“{TOKEN}”", "without quotation marks"), ("wrong", "was refused.")):
        token.fill(typed)
        token.press("Enter")
        expect(page.locator("#notice")).to_contain_text(shown)
    token.fill(f" {TOKEN} ")
    token.press("Enter")
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()

    page.evaluate("localStorage.setItem('reins-token', '“kept from before”')")
    page.get_by_role("link", name="Agents").click()
    expect(page.locator("#notice")).to_have_text("The token was refused.")
    expect(token).to_be_visible()


def test_the_lake_takes_the_arrow_keys_and_drops_moves_made_offline(page, context):
    page.get_by_role("link", name="Lake", exact=True).click()
    report, notice = page.get_by_role("status"), page.locator("#notice")
    page.get_by_role("button", name="none").click()
    expect(page.get_by_text("Never steps in.")).to_be_visible()
    context.set_offline(True)
    for _ in range(3):
        page.keyboard.press("ArrowUp")
    expect(notice).to_have_text("The server does not answer.")
    context.set_offline(False)
    expect(notice).to_be_hidden()
    page.keyboard.press("ArrowUp")
    expect(report).to_contain_text("Steps 1,")

    def walked_into(ending):  # a hole lies two cells below the start
        page.keyboard.press("ArrowLeft")
        page.keyboard.press("ArrowDown")
        if "You " in (text := report.inner_text()) and ending not in text:
            page.get_by_role("button", name="New game").click()
        return ending in text

    until(lambda: walked_into("fell into a hole"))
    page.get_by_role("button", name="hr", exact=True).click()
    until(lambda: walked_into("The teacher ended the episode"))
