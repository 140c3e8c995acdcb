import asyncio
import functools
import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.async_api import async_playwright

from sigverify.capture import WEB_FOLDER
from tests.web.browser import Tab

FORM = """<!doctype html>
<body style="margin: 0">
<script type="module" src="signature-capture.js"></script>
<form><fieldset style="margin: 0; padding: 0; border: 0">
<signature-capture name="signed" required no-controls
  style="width: 600px; height: 300px; border: 0"></signature-capture>
</fieldset></form>
"""
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def chromium():
    path = os.environ.get("SIGVERIFY_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Install Chromium, or set SIGVERIFY_CHROMIUM.")
    with asyncio.Runner() as runner:
        run = runner.get_loop().run_until_complete
        playwright = run(async_playwright().start())
        browser = run(playwright.chromium.launch(executable_path=path, args=QUIET))
        yield run, browser
        run(browser.close())
        run(playwright.stop())


@pytest.fixture
def visit(chromium):
    """Opens an address in a new tab. Any error in the page's scripts fails the test."""
    run, browser = chromium
    contexts, errors = [], []

    def opened(address, **options):
        contexts.append(
            run(browser.new_context(**{"viewport": {"width": 900, "height": 800}, "has_touch": True} | options))
        )
        page = run(contexts[-1].new_page())
        page.on("pageerror", lambda error: errors.append(error))
        run(page.goto(address))
        tab = Tab(run, page)
        tab.settle()
        return tab

    yield opened
    for context in contexts:
        run(context.close())
    assert errors == []


@pytest.fixture(scope="module")
def form_address(tmp_path_factory):
    folder = shutil.copytree(WEB_FOLDER, tmp_path_factory.mktemp("web") / "site")
    (folder / "index.html").write_text(FORM)
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def tab(visit, form_address):
    """A form that holds only the element, 600 by 300 px at the page's corner."""
    return visit(form_address)
