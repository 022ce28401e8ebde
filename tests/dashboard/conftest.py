import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def context(reins):
    with chromium() as browser:
        yield browser.new_context(base_url=reins.url)


@pytest.fixture
def page(context, reins):
    """Signed in by a link. It must raise no error and ask no other host for anything."""
    page, faults = context.new_page(), []

    def logged(message):
        # The browser logs each request that is refused or lost, which many tests bring about.
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    page.on("console", logged)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: reins.url in request.url or faults.append(request.url))
    page.on("response", lambda reply: reply.status == 500 and faults.append(reply.url))
    page.goto(f"/#code={reins.post('sign-in-codes')['code']}")
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    yield page
    page.close()
    assert faults == []
