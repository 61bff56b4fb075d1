"""A reference sparsifier, since no packaged tool does this job.

    sparsify.py DIRECTORY OVERSAMPLING REFERENCE.py

The reference is a module whose sparsify(graph, oversampling) takes and returns a symmetric matrix.
"""

import importlib
import sys
from pathlib import Path

from common import load_arrays, print_measurements, time_best_of

if __name__ == "__main__":
    graph, oversampling, path = (
        load_arrays(Path(sys.argv[1]))[0],
        float(sys.argv[2]),
        Path(sys.argv[3]),
    )
    sys.path.insert(0, str(path.parent))
    reference = importlib.import_module(path.stem)
    seconds, sparse = time_best_of(1, lambda: reference.sparsify(graph, oversampling))
    print_measurements(seconds=seconds, edges=sparse.nnz // 2)
