"""A caller of the ProfileAnalysis service that a `contrail serve` announces."""

import re

from tests.support import grpc_h2
from tests.support.grpc_messages import SERVICE, data_request, read_sessions, session_request
from tests.support.wire import Message, scalar


class Analysis:
    def __init__(self, server):
        self.server = server
        self.port = int(re.search(r"ProfileAnalysis listens on 127\.0\.0\.1:(\d+)", server.stderr)[1])
        self.address = f"127.0.0.1:{self.port}"

    def call(self, method, message):
        return grpc_h2.call(self.port, SERVICE + method, message)

    def sessions(self, root=""):
        return read_sessions(self.call("EnumSessions", scalar(1, str(root))))

    def data(self, *fields, **parameters):
        """The output's format, and the output."""
        reply = Message(self.call("GetSessionToolData", data_request(*fields, **parameters)))
        assert not reply.text(1)
        return reply.text(2), reply.blob(3)

    def new_session(self, *args, **options):
        """The error message, and whether the trace was empty."""
        reply = Message(self.call("NewSession", session_request(*args, **options)))
        return reply.text(1), bool(reply.integer(2))
