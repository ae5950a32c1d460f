import os

import pytest
from pages import CHROMIUM


@pytest.fixture(autouse=True, scope="session")
def keep_to_ourselves(tmp_path_factory):
    """Tests run side by side, so each keeps to one core, and none touches the user's cache."""
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ["COLUMNS"] = "80"
    # Most tests' plug-ins stand in for libraries, and are probed as those are. The tests of the probes unset this.
    os.environ["CONVRIG_PROBES"] = "brief"
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)
