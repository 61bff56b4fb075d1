"""Label a huge graph, or a table of points, from a few known labels.

>>> import propagraph as pg
>>> graph = pg.Graph.from_edges(["ada", "cy"], ["bob", "di"])
>>> pg.propagate(graph, {"ada": "red", "di": "blue"}).to_dict()
{'ada': 'red', 'bob': 'red', 'cy': 'blue', 'di': 'blue'}

Long calls release the GIL, stop at Ctrl-C, and take two keywords. `threads` is the number of
threads, by default one per core; it never changes a result. `progress` is called on the calling
thread as `progress(stage, done, total)`, and an exception that it raises cancels the work.

`propagraph.sklearn` and `propagraph.dask` need the extras of those names.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native
from ._analysis import Comparison, Description, cluster, describe, eigenpairs, evaluate
from ._explanation import Explanation, PathStep, SeedContribution, explain
from ._files import FeatureFile, PointTable, convert, read_labels, read_points, read_values
from ._graph import Graph, planted
from ._labelling import MembershipVerdict, ValueVerdict, Verdict, audit, propagate, smooth, suggest
from ._model import Model, load_model
from ._options import KnnOptions, MethodOptions, ReadOptions, SparsifyOptions
from ._points import Index, Prediction, ValuePrediction, nearest
from ._ranking import Ranking, evaluate_rank, rank
from ._relations import Relation
from ._results import Propagation, Smoothing
from ._sparsify import Sparsifier, resistances, sparsify, spectral_error

if TYPE_CHECKING:
    from . import dask as dask
    from . import sklearn as sklearn

__version__ = _native.VERSION

METHODS = tuple(_native.list_methods())
"""The names that `propagate` takes as its `method`, the default first."""

__all__ = [
    "METHODS",
    "Comparison",
    "Description",
    "FeatureFile",
    "Graph",
    "Index",
    "KnnOptions",
    "MembershipVerdict",
    "MethodOptions",
    "Model",
    "PointTable",
    "Prediction",
    "Propagation",
    "ReadOptions",
    "Relation",
    "Smoothing",
    "Sparsifier",
    "SparsifyOptions",
    "ValuePrediction",
    "ValueVerdict",
    "Verdict",
    "audit",
    "Explanation",
    "PathStep",
    "SeedContribution",
    "Ranking",
    "evaluate_rank",
    "explain",
    "rank",
    "cluster",
    "convert",
    "describe",
    "eigenpairs",
    "evaluate",
    "load_model",
    "nearest",
    "planted",
    "propagate",
    "read_labels",
    "read_points",
    "read_values",
    "resistances",
    "smooth",
    "sparsify",
    "spectral_error",
    "suggest",
]


def __getattr__(name: str) -> ModuleType:
    if name in ("dask", "sklearn"):
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
