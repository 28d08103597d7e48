"""Prints the seconds that Holistic Trace Analysis takes to load a folder, with its defaults and without its imports.

usage: hta_load.py FOLDER
"""

import sys
import time

from hta.trace_analysis import TraceAnalysis

if __name__ == "__main__":
    start = time.perf_counter()
    analysis = TraceAnalysis(trace_dir=sys.argv[1])
    print(time.perf_counter() - start)
