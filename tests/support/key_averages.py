"""PyTorch's key_averages(), as tests/fixtures/torch_job.py prints it, and Contrail's operators in the same form."""

import json
from collections import defaultdict

KEY_AVERAGES = "key_averages.json"
NS = 1000


def read_traces(folder):
    """What PyTorch said of each trace in the folder, with the trace's `path`."""
    return [trace | {"path": folder / trace["file"]} for trace in json.loads((folder / KEY_AVERAGES).read_text())]


def _totals(rows):
    totals = defaultdict(lambda: (0, 0, 0))
    for name, shapes, *figures in rows:
        key = name, str(shapes)
        totals[key] = tuple(map(sum, zip(totals[key], figures, strict=True)))
    return dict(totals)


def expected(trace, by_shape):
    """Count, total and self time by name and shapes.

    PyTorch gives gloo's ranges no self time, because they end on another thread. A trace does not say so.
    """
    return _totals(
        (name, shapes, count, total * NS, (total if name.startswith("gloo:") else own) * NS)
        for name, shapes, count, total, own in trace["by_shape" if by_shape else "by_name"]
    )


def _shapes(row):
    """A trace has the shapes in a list of tensors, and key_averages() leaves them out."""
    shapes = json.loads(row.get("input_shapes") or "[]")
    return [[] if any(isinstance(size, list) for size in shape) else shape for shape in shapes]


def operators(rows):
    """The same from rows of the table or the view `operators`."""
    figures = "occurrences", "host_total_ps", "host_self_ps"
    return _totals((row["name"], _shapes(row), *(row[figure] for figure in figures)) for row in rows)


def check(contrail, trace):
    """The table and both forms of the view agree with PyTorch, to the nanosecond."""
    path, by_shape = trace["path"], expected(trace, by_shape=True)
    assert operators(contrail.query(path, "SELECT * FROM operators")) == by_shape
    assert operators(contrail.report(path, "operators", "--top", 0, "--by_shape")["rows"]) == by_shape
    assert operators(contrail.report(path, "operators", "--top", 0)["rows"]) == expected(trace, by_shape=False)
