"""Virtual environments outside the checkout, and TensorBoard run from one."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.client import Client
from tests.support.paths import VENVS
from tests.support.peers import stop
from tests.support.processes import children_named

# Nothing may lead an installed package back to the checkout, or to the make that runs the tests.
CLEAN_ENV = {name: value for name, value in os.environ.items() if not name.startswith(("CONTRAIL_", "MAKE", "PYTHON"))}


def run(*command, cwd="/"):
    done = subprocess.run(command, cwd=cwd, env=CLEAN_ENV, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def site_packages(venv):
    (folder,) = venv.glob("lib/python*/site-packages")
    return folder


class Install:
    def __init__(self, folder, source, cwd="/"):
        self.folder = folder
        self.python = folder / "bin" / "python"
        self.binary = folder / "bin" / "contrail"
        run(sys.executable, "-m", "venv", "--without-pip", folder)
        self.pip("install", source, cwd=cwd)

    def pip(self, *args, cwd="/"):
        return run(sys.executable, "-m", "pip", "--python", self.python, *args, cwd=cwd)

    def borrow(self, *venvs):
        """Adds the packages of make's environments, which is far quicker than installing them again."""
        paths = "".join(f"{site_packages(VENVS / name)}\n" for name in venvs)
        (site_packages(self.folder) / "borrowed.pth").write_text(paths)
        return self

    @contextmanager
    def tensorboard(self, logdir, *flags):
        log = Path(tempfile.mkdtemp(dir=self.folder), "tensorboard.log")
        command = [self.python, "-m", "tensorboard.main", "--logdir", logdir, "--host=127.0.0.1", "--port=0", *flags]
        env = CLEAN_ENV | {"CONTRAIL_CACHE_DIR": str(self.folder / "cache"), "TMPDIR": str(self.folder)}
        with log.open("wb") as output:
            process = subprocess.Popen([*command, "--load_fast=false"], cwd="/", env=env, stdout=output, stderr=output)
        try:
            yield TensorBoard(process, log)
        finally:
            stop(process)


class TensorBoard(Client):
    def __init__(self, process, log):
        self.process, self.log = process, log
        self._wait_for(lambda: re.search(r" at (http://\S+) ", log.read_text()))
        super().__init__(re.search(r" at (http://\S+) ", log.read_text())[1])

    def _wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)

    def plugins(self):
        return self.get("/data/plugins_listing").json()

    def wait_until_active(self, name):
        self._wait_for(lambda: self.plugins()[name]["enabled"])

    def contrail_process(self):
        (server,) = children_named(self.process.pid, "contrail")
        return server
