"""Where the tests find the binary and their traces."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CONTRAIL_BINARY") or ROOT / "build" / "contrail").resolve()
FIXTURES = ROOT / "tests" / "fixtures"
SHARED_TRACES = ROOT.parent / "shared" / "traces"
VENVS = Path(os.environ.get("CONTRAIL_VENVS") or ROOT / "build" / "venv").absolute()
