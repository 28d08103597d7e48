import os
from pathlib import Path

import pytest

from tests.browser.conftest import browser  # noqa: F401
from tests.support.paths import ROOT


@pytest.fixture(scope="session")
def wheel():
    folder = Path(os.environ.get("CONTRAIL_DIST") or ROOT / "build" / "dist")
    wheels = list(folder.glob("*.whl"))
    assert len(wheels) == 1, f"{folder} should hold one wheel: run make wheel"
    return wheels[0]
