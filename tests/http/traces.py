"""Small traces for the server's tests, and ways to read its answers."""

from tests.support.xspace import US, UInt, XSpace

FLOW_END, FLOW_START, FLOW_MIDDLE = 1, 2, 3


def flow(id, direction, category=0):
    """The value of a `flow` stat."""
    return UInt(category << 58 | id << 2 | direction)


def ticks(hostname="host0", count=3, name="tick"):
    """One thread, on which slice N lasts from 10 N + 10 to 10 N + 15 microseconds."""
    space = XSpace(hostname)
    line = space.plane("/host:CPU").line("main")
    for n in range(count):
        line.event(name, (10 * n + 10) * US, 5 * US, n=n)
    return space


def slices(answer):
    return [event for event in answer["traceEvents"] if event.get("ph") == "X"]


def names(answer):
    return [event["name"] for event in slices(answer)]


def processes(answer):
    return {e["pid"]: e["args"]["name"] for e in answer["traceEvents"] if is_metadata(e, "process_name")}


def threads(answer):
    return {(e["pid"], e["tid"]): e["args"]["name"] for e in answer["traceEvents"] if is_metadata(e, "thread_name")}


def is_metadata(event, name):
    return event.get("ph") == "M" and event["name"] == name


def details_query(event):
    """What XProf's viewer sends for a slice. It keeps times as milliseconds in doubles."""
    return {
        "event_name": event["name"],
        "start_time_ms": event["ts"] / 1000,
        "duration_ms": event["dur"] / 1000,
        "unique_id": event["args"]["uid"],
    }


def details(server, event, run="run", host="host0"):
    return server.data(run, hosts=host, **details_query(event))["traceEvents"][-1]
