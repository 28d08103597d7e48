"""Hatchling's hook: builds the binary with make and puts it in the wheel.

The binary is the `contrail` command itself, with no Python in front of it. It travels as data (PREFIX/bin/contrail)
and not as a script, because auditwheel replaces a script with a Python launcher.
"""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BinaryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("make"):
            raise SystemExit("Building Contrail needs make. Install it, or install a wheel that `make wheel` built.")
        self._stage = tempfile.TemporaryDirectory(prefix="contrail-wheel-")
        make = ["make", f"-j{os.cpu_count() or 1}", "install", f"DESTDIR={self._stage.name}", "PREFIX="]
        if subprocess.run(make, cwd=self.root, check=False).returncode:
            raise SystemExit("Contrail could not be built; the lines above say why.")
        build_data["shared_data"][f"{self._stage.name}/bin/contrail"] = "bin/contrail"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._stage.cleanup()
