"""What Contrail must find in a trace of tests/library/program.c."""

from tests.support.paths import FIXTURES
from tests.support.xspace import US, XSpace

FIRST_FORMAT = FIXTURES / "recorded_v1"
DROPPED = "ran out of room on loader, and dropped 72 events and 0 arguments"


def recorded_scopes(*, in_step):
    """One scope is named as a step's marker would be, and one as an op."""
    space = XSpace()
    line = space.plane("/host:CPU").line("main")
    if in_step:
        line.event("train", 0, 100 * US, _r=1, step_num=1)
    line.event("train_step", US, 70 * US).event("send:log", 80 * US, 10 * US)
    space.plane("Task Environment", contrail_record_format=1)
    return space


def check_recorded(contrail, logdir):
    def rows(sql):
        return contrail.rows(logdir, sql)

    assert rows("SELECT host, format, event_count FROM hosts") == [("host0", "xspace", 128 + 3 * 4 + 2 + 3 + 1)]
    names = "SELECT thread, name, min(depth), count(*) FROM events WHERE kind != 'counter' GROUP BY 1, 2 ORDER BY 1, 2"
    assert rows(names) == [
        ("loader", "read", 0, 128),
        ("trainer", "layer_0", 1, 2),
        ("trainer", "layer_1", 1, 1),
        ("trainer", "next_batch", 1, 4),
        ("trainer", "step_body", 1, 2),
        ("trainer", "update", 0, 6),
    ]
    times = "SELECT dur_ps FROM events WHERE name {} ORDER BY start_ps"
    inputs, layers = rows(times.format("= 'next_batch'")), rows(times.format("LIKE 'layer%'"))
    assert min(inputs) >= (2 * 10**9,)
    (bare,), (waiting,) = rows(times.format("= 'step_body'"))
    steps = rows("SELECT name, step_num, input_ps, host_ps FROM steps ORDER BY 2")
    assert steps[3:] == [("update 13", 13, 0, bare), ("update 14", 14, *inputs[3], waiting - inputs[3][0])]
    assert steps[:3] == [
        (f"update {number}", number, *inputs[number - 10], *layers[number - 10]) for number in (10, 11, 12)
    ]
    args = "SELECT key, value FROM args WHERE event_id = (SELECT max(id) FROM events WHERE name = '{}')"
    assert rows(args.format("layer_1")) == [("rows", -11), ("rate", 0.5), ("label", "café \ufffd")]
    assert rows(args.format("update")) == [("step_num", 15), ("unfinished", 1)]
    assert rows("SELECT name, value FROM counters ORDER BY time_ps") == [("queue", n + 0.5) for n in (10, 11, 12)]
    ((kind, message),) = rows("SELECT kind, message FROM import_issues")
    assert kind == "profiler_warning"
    assert DROPPED in message
