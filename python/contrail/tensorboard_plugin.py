"""What TensorBoard loads. No other module of this package imports TensorBoard."""

from __future__ import annotations

import argparse
import contextlib
from importlib import metadata
from typing import TYPE_CHECKING

from tensorboard.plugins import base_plugin

from contrail.backend import NO_LOGDIR, Backend, logger
from contrail.proxy import Proxy, respond
from contrail.run_watch import RunWatch

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

XPROF_PACKAGES = frozenset({"xprof", "tensorboard_plugin_profile"})
MASTER_FLAG = "master_tpu_unsecure_channel"
# TensorBoard's frame imports this and calls render(), which turns the frame into our page.
ENTRY_MODULE = 'export function render() { location.replace(new URL("index.html", import.meta.url)); }\n'


def choose_name() -> str:
    """TensorBoard refuses to start if two plugins share a name, so XProf keeps its own."""
    packages = {entry.module.partition(".")[0] for entry in metadata.entry_points(group="tensorboard_plugins")}
    return "contrail" if packages & XPROF_PACKAGES else "profile"


def serve_entry_module(_environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    return respond(start_response, "200 OK", "text/javascript", ENTRY_MODULE)


class ContrailPlugin(base_plugin.TBPlugin):
    def __init__(self, context: base_plugin.TBContext) -> None:
        self.plugin_name = choose_name()
        self._has_logdir = bool(context.logdir)
        if not self._has_logdir:
            logger.warning(NO_LOGDIR)
        master = getattr(context.flags, MASTER_FLAG, "")
        flags = [f"--{MASTER_FLAG}={master}"] if master else []
        if getattr(context.flags, "contrail_hide_capture_profile_button", False):
            flags.append("--hide_capture_profile_button")
        self._allowed_hosts = getattr(context.flags, "contrail_allowed_host", [])
        self._backend = Backend(context.logdir or "", flags)
        self._runs = RunWatch(self._backend)
        self._runs.start()

    def get_plugin_apps(self) -> dict[str, WSGIApplication]:
        proxy = Proxy(self._backend, f"/data/plugin/{self.plugin_name}", self._allowed_hosts)
        return {"/index.js": serve_entry_module, "/*": proxy}

    def is_active(self) -> bool:
        """Without a logdir the tab is shown all the same, since it says what to do."""
        return not self._has_logdir or self._runs.has_runs()

    def frontend_metadata(self) -> base_plugin.FrontendMetadata:
        # The page has a button of its own that looks for new runs.
        return base_plugin.FrontendMetadata(es_module_path="/index.js", disable_reload=True)


class ContrailLoader(base_plugin.TBLoader):
    def define_flags(self, parser: argparse.ArgumentParser) -> None:
        group = parser.add_argument_group("Contrail plugin")
        with contextlib.suppress(argparse.ArgumentError):  # XProf's plugin has the same flag.
            group.add_argument(
                f"--{MASTER_FLAG}",
                metavar="HOST[:PORT]",
                default="",
                help="The ProfileAnalysis service that has the timelines of runs with a .tracetable file.",
            )
        # Two plugins may not define one flag, so XProf's spelling is left to it.
        spellings = ["--hide_capture_profile_button"] if choose_name() == "profile" else []
        group.add_argument(
            "--contrail_hide_capture_profile_button",
            *spellings,
            action="store_true",
            help="Take no captures in Contrail's tab: refuse the route, and hide its button.",
        )
        group.add_argument(
            "--contrail_allowed_host",
            metavar="NAME",
            action="append",
            default=[],
            help="Also answer pages that were opened over plain HTTP under this name. May be repeated.",
        )

    def load(self, context: base_plugin.TBContext) -> ContrailPlugin:
        return ContrailPlugin(context)
