"""PyTorch's key_averages(), as tests/fixtures/torch_job.py prints it, and Contrail's operators in the same form."""

import json
import re
from collections import defaultdict

KEY_AVERAGES = "key_averages.json"
NS = 1000


def read_traces(folder):
    """What PyTorch said of each trace in the folder, with the trace's `path`."""
    return [trace | {"path": folder / trace["file"]} for trace in json.loads((folder / KEY_AVERAGES).read_text())]


def _totals(rows):
    totals = defaultdict(lambda: (0, 0, 0))
    for name, shapes, *figures in rows:
        key = re.sub(r"^ProfilerStep.*", "ProfilerStep*", name), str(shapes)
        totals[key] = tuple(map(sum, zip(totals[key], figures, strict=True)))
    return dict(totals)


def expected(trace, by_shape):
    """Count, total and self time by name and shapes. PyTorch's row for allocations outside any op is left out."""
    rows = trace["by_shape" if by_shape else "by_name"]
    return _totals(
        (name, shapes, count, total * NS, own * NS) for name, shapes, count, total, own in rows if name != "[memory]"
    )


def operators(rows):
    """The same from rows of the table or the view `operators`."""
    figures = "occurrences", "host_total_ps", "host_self_ps"
    return _totals((row["name"], json.loads(row.get("input_shapes") or "[]"), *map(row.get, figures)) for row in rows)


def check(contrail, trace):
    """The table and both forms of the view agree with PyTorch, to the nanosecond."""
    path, by_shape = trace["path"], expected(trace, by_shape=True)
    assert operators(contrail.query(path, "SELECT * FROM operators")) == by_shape
    assert operators(contrail.report(path, "operators", "--top", 0, "--by_shape")["rows"]) == by_shape
    assert operators(contrail.report(path, "operators", "--top", 0)["rows"]) == expected(trace, by_shape=False)
