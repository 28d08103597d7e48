"""Reads the answers of the tools that show steps. Contrail words its sentences itself, so they are boiled down to the
class and the figures that they state."""

import re
from pathlib import Path
from typing import Any

from tests.support import data_tables, wire
from tests.support.step_layouts import STEP_LAYOUTS
from tests.support.xspace import run_dir, write_run

STEP_TOOLS = ("overview_page", "input_pipeline_analyzer", "pod_viewer")
STEP_TRACES = (*STEP_LAYOUTS, *data_tables.OWN_TRACES)
GOLDENS = data_tables.GOLDENS / "steps"

_VERDICT = re.compile(r"(?:NOT|HIGHLY|MODERATELY|POTENTIALLY)(?= input)|[\d.]+(?= ?%)")
_SENTENCES = ("statement", "conclusion")


def write_trace(logdir: Path, name: str, run: str) -> list[Path]:
    if name not in STEP_LAYOUTS:
        return data_tables.write_own_trace(logdir, name, run)
    write_run(logdir, *STEP_LAYOUTS[name](), run=run)
    return sorted(run_dir(logdir, run).glob("*.xplane.pb"))


def _next_step(text: str) -> str:
    return "no stages" if "tf.data" in text else "stages" if "Section 3" in text else "nothing"


def _message(text: str) -> str:
    return "no steps" if text.startswith(("No step marker", "The trace marks no steps")) else text


def _boil_down(table: data_tables.Table) -> data_tables.Table:
    ids, properties = [column["id"] for column in table["cols"]], table.get("p", {})
    for key, value in properties.items():
        if key.endswith(_SENTENCES) or (key.endswith("_bottleneck") and "stepnum" in ids):
            properties[key] = _VERDICT.findall(value)
        elif key == "summary_nextstep":
            properties[key] = _next_step(value)
    if "link" in ids:
        table["rows"] = [row[: ids.index("link")] for row in table["rows"]]
    if "severity" in ids:
        table["rows"] = [[severity, _message(text)] for severity, text in table["rows"]]
    return table


def gist(answer: Any) -> Any:
    """The answer of any of STEP_TOOLS, with plain lists for rows."""
    if isinstance(answer, dict):
        answer["diagnostics"]["warnings"] = [_message(text) for text in answer["diagnostics"]["warnings"]]
        return answer
    return [table and _boil_down(data_tables.tables(table)[0]) for table in answer]
