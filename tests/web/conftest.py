import asyncio
import functools
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sigverify.capture import WEB_FOLDER
from tests.needs import chromium_path, need
from tests.service.bank import served
from tests.web.browser import Tab
from tests.web.screen import TABLET, Screen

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
    need("a browser")
    from playwright.async_api import async_playwright

    with asyncio.Runner() as runner:
        run = runner.get_loop().run_until_complete
        playwright = run(async_playwright().start())
        browser = run(playwright.chromium.launch(executable_path=chromium_path(), args=QUIET))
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


@pytest.fixture(scope="module")
def bank(chromium, tmp_path_factory):
    with served(tmp_path_factory.mktemp("pages") / "bank") as running:
        yield running


@pytest.fixture
def console(visit, bank):
    def signed_in(person):
        screen = Screen(visit(str(bank.http.base_url), **TABLET))
        screen.press("Sign in", Key=person.key)
        screen.sees("Sign out")
        return screen

    return signed_in
