"""Whether a logdir has a run. TensorBoard asks while its page waits, and walking a large logdir can take minutes."""

import contextlib
import json
import threading
from http.client import HTTPException

from contrail.backend import Backend, BackendError

PATIENCE_S = 0.5


class RunWatch:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._lock = threading.Lock()
        self._search: threading.Thread | None = None
        self._found = False

    def _look(self) -> None:
        # A logdir that does not exist yet is ordinary. Whoever opens the tab is told what is wrong.
        with (
            contextlib.suppress(BackendError, HTTPException, OSError),
            self._backend.request("GET", "/runs", {}) as answer,
        ):
            if answer.status == 200 and json.load(answer):
                self._found = True

    def start(self) -> threading.Thread:
        """Starts a search, unless one is under way."""
        with self._lock:
            if not self._search or not self._search.is_alive():
                self._search = threading.Thread(target=self._look, name="contrail-runs", daemon=True)
                self._search.start()
            return self._search

    def has_runs(self) -> bool:
        """Stays true once it is. A search that outlasts our patience goes on, and a later call has its result."""
        if not self._found:
            self.start().join(PATIENCE_S)
        return self._found
