"""The messages of tensorflow.ProfileAnalysis, as bytes."""

from tests.support.wire import Message, delimited, scalar

SERVICE = "/tensorflow.ProfileAnalysis/"


def data_request(root, session, tool, host="", /, **parameters):
    entries = (delimited(4, delimited(1, key) + delimited(2, str(value))) for key, value in parameters.items())
    return scalar(1, str(root)) + scalar(2, session) + scalar(3, tool) + b"".join(entries) + scalar(5, host)


def session_request(root, session, hosts, duration_ms=1, options=None):
    profile = scalar(1, duration_ms) + (b"" if options is None else delimited(4, options))
    return delimited(1, profile) + scalar(2, str(root)) + b"".join(delimited(3, h) for h in hosts) + scalar(4, session)


def read_sessions(reply):
    return {info.text(1): [tool.decode() for tool in info.blobs(2)] for info in Message(reply).messages(2)}


def read_parameters(request):
    return {entry.text(1): entry.text(2) for entry in request.messages(4)}
