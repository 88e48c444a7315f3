"""A real Chromium, which reaches no network by itself."""

import contextlib
import os
import shutil
import sys

import pytest
from playwright.sync_api import sync_playwright

OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextlib.contextmanager
def chromium():
    # The headless shell draws no window of its own, and so takes half the time.
    preferred = os.environ.get("CHROMIUM", "chromium-headless-shell")
    names = (preferred, "chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if not program and sys.platform != "linux":
        pytest.skip("set CHROMIUM to the path of Chromium, Chrome or Edge")
    assert program, "Chromium is missing: install it, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=OFF_THE_NETWORK)
        yield browser
        browser.close()
