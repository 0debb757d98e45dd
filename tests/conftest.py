"""The built book, served from a sub-path to a real browser.

`make test` builds the quick book first. SOLISOM_SITE names another site, such as _build/html.
"""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from solisom._utils.files import PROJECT

BROWSERS = ["chromium", "chromium-browser", "google-chrome", "chrome"]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def site():
    directory = Path(
        os.environ.get("SOLISOM_SITE", PROJECT / "_build" / "quick" / "html")
    ).resolve()
    if not (directory / "index.html").is_file():
        pytest.skip("The book is not built: run `make quick`.")
    return directory


@pytest.fixture(scope="session")
def address(site, tmp_path_factory):
    root = tmp_path_factory.mktemp("host")
    (root / "sub-path").symlink_to(site)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/sub-path/"
        server.shutdown()


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
