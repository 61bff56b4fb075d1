"""Benchmarks through Python and the command line.

interfaces.py [FILTER...] runs those whose names contain a filter. Times include conversion,
validation, start-up and writing. A size is a node count, or a row count for points.
"""

import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from jobs.harness import JOBS

GROUPS = ("labelling", "features", "relations", "ranking", "graphs", "files", "points", "tables")

if __name__ == "__main__":
    for group in GROUPS:
        import_module(f"jobs.{group}")
    for job in JOBS:
        if job.is_selected(sys.argv[1:]):
            with TemporaryDirectory() as directory:
                print(job.run(Path(directory)), flush=True)
