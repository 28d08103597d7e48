"""Makes a long PyTorch trace from copies of a short one, which follow each other in time and keep its text layout.

Each copy has fresh ids and step numbers, and is shifted by whole microseconds, so no time is rounded.
"""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

# The text before each number that changes, and the range that it is drawn from. A launch's flow id is its correlation.
RANGES = {
    '"ts": ': "time",
    '"correlation": ': "link",
    '"id": ': "link",
    '"External id": ': "op",
    '"Ev Idx": ': "index",
    '"Sequence number": ': "sequence",
    "ProfilerStep#": "step",
}
NUMBER = re.compile(f"({'|'.join(RANGES)})" + r'(?<!"External id": (?=0))(\d+)')  # An External id of 0 means none.
SEPARATOR = re.compile(r"\s*,?\s*")
GAP_US = 137


def _events(text: str, at: int) -> Iterator[tuple[dict[str, Any], int, int]]:
    """Each event from `at` to the end of its array, with the span of its text."""
    decoder = json.JSONDecoder()
    while (gap := SEPARATOR.match(text, at)) and text[gap.end()] != "]":
        event, at = decoder.raw_decode(text, gap.end())
        yield event, gap.end(), at


def _is_about_the_window(event: dict[str, Any]) -> bool:
    return event["ph"] == "M" or event.get("cat") == "Trace" or event.get("s") == "g"


def _stretch(event: dict[str, Any], text: str, by_us: int) -> str:
    key = "dur" if event.get("cat") == "Trace" else "ts" if event["name"] == "Record Window End" else None
    return re.sub(rf'(?<="{key}": )\d+', lambda number: str(int(number[0]) + by_us), text) if key else text


def repeat(seed: str, size_bytes: int, path: Path) -> int:
    """Writes at least `size_bytes`, and returns the number of copies."""
    events = list(_events(seed, seed.index("[", seed.index('"traceEvents"')) + 1))
    separator = seed[events[0][2] : events[1][1]]
    work = [found for found in events if not _is_about_the_window(found[0])]
    body = "".join(seed[start:end] + separator for _, start, end in work)

    pieces = NUMBER.split(body.replace("%", "%%"))
    keys, numbers = pieces[1::3], np.array(pieces[2::3], dtype=np.int64)
    pieces[2::3] = ["%d"] * len(keys)
    template = "".join(pieces).encode()
    ranges, strides = np.array([RANGES[key] for key in keys]), np.zeros_like(numbers)
    for name in set(RANGES.values()) & set(ranges.tolist()):
        strides[ranges == name] = np.ptp(numbers[ranges == name]) + 1
    end_us = max(event["ts"] + event.get("dur", 0) for event, _, _ in work)
    period_us = math.ceil(end_us - min(event["ts"] for event, _, _ in work)) + GAP_US
    strides[ranges == "time"] = period_us

    with path.open("wb") as file:
        file.write(seed[: events[0][1]].encode())
        copies = 0
        while copies == 0 or file.tell() < size_bytes:
            file.write(template % tuple((numbers + copies * strides).tolist()))
            copies += 1
        by_us = (copies - 1) * period_us
        once = (_stretch(event, seed[start:end], by_us) for event, start, end in events if _is_about_the_window(event))
        file.write((separator.join(once) + seed[events[-1][2] :]).encode())
    return copies
