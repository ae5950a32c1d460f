import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def keep_to_ourselves(tmp_path_factory):
    """Tests run side by side, so each keeps to one core, and none touches the user's cache."""
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
