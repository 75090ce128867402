import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.review.kit import Server, flight_records, publish


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def results(flight, out):
    """The generated flight, published in `out`, with finds 1 to 5."""
    return publish(out, flight_records(flight))


@pytest.fixture
def serve():
    servers = []

    def start(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    """Chromium, or the Firefox that $MMAERIAL_BROWSER names."""
    name = os.getenv("MMAERIAL_BROWSER", "chromium")
    if not (program := shutil.which(name)):
        pytest.skip(f"needs {name} on the PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        options = {"executable_path": program, "downloads_path": downloads}
        if "firefox" in name:
            yield playwright.firefox.launch(channel="moz-firefox", **options)
        else:
            yield playwright.chromium.launch(**options)


@pytest.fixture
def visit(browser, downloads):
    """A function that opens a server's or a folder's page, as another reviewer each time."""
    contexts, problems = [], []

    def open_page(target, width=1200, height=700):
        url = target.url if isinstance(target, Server) else (target / "review.html").as_uri()
        allowed = ("file:", "blob:", "data:", "/".join(url.split("/")[:3]) + "/")
        contexts.append(browser.new_context(viewport={"width": width, "height": height}))
        page = contexts[-1].new_page()
        page.downloads = downloads
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith(allowed) or problems.append(r.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems
