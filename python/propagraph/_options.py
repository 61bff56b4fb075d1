"""The types of arguments. An option that is left out, or is None, keeps the crate's default."""

from collections.abc import Callable
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Path: TypeAlias = str | PathLike[str]
ProgressCallback: TypeAlias = Callable[[str, int, int | None], object]
RunContext: TypeAlias = tuple[int | None, ProgressCallback | None]
"""The `threads` and `progress` of a call."""


class MethodOptions(TypedDict, total=False):
    """The parameters of the methods. Giving one that a method lacks is an error."""

    seed: int | None
    """The random seed."""
    sparsify: float | None
    """Runs the method on a sparsifier with this ε, and refines the result on the full graph."""
    passes: int | None
    """The most passes over the full graph per solve or diffusion. 0 uses the sparsifier alone."""
    memory: int | None
    """Streams the edges into the sparsifier within this many bytes, instead of loading files."""
    epochs: int | None
    """The epochs of `slp` and `slp-paper`."""
    step: float | None
    """The initial step size of `slp-paper`."""
    schedule: Literal["per-step", "per-epoch"] | None
    """The decay schedule of the step size."""
    warm_start: bool | None
    """Whether `slp-paper` uses a warm start."""
    mu: float | None
    """The weight of the seeds in `slp-paper` and `harmonic`. Without it they are clamped."""
    epsilon: float | None
    """The weight of ‖f‖² in `slp-paper` and `harmonic`."""
    lambda_: float | None
    """The regularisation of `hfs`, `stable`, `ltr` and `smooth`."""
    fidelity: float | None
    """The weight of the seeds in `ltr`."""
    alpha: float | None
    """The weight of the neighbours' scores in each update of `spreading`."""
    tolerance: float | None
    """The relative residual at which a solver stops."""
    max_iterations: int | None
    """The iteration limit, after which a solver fails."""


class KnnOptions(TypedDict, total=False):
    """The options of neighbour search and of kNN graph construction."""

    exact: bool | None
    """Whether the search must be exact. By default it is, unless that is slow."""
    recall: float | None
    """The fraction of the true neighbours that an approximate search must find. Default 0.99."""
    metric: Literal["euclidean", "cosine"] | None
    weights: Literal["self-tuning", "gaussian", "plain"] | None
    sigma: float | None
    """The width of Gaussian weights, exp(−d²/σ²)."""
    standardise: bool | None
    """Whether to give every column mean zero and variance one first."""
    join_components: bool | None
    """Whether short links make the graph connected. They do by default."""
    seed: int | None


class SparsifyOptions(TypedDict, total=False):
    """The settings of DiSRe. At most one of `epsilon`, `edges` and `oversampling` sets the size."""

    epsilon: float | None
    """The accuracy, between 0 and 1."""
    edges: int | None
    """The maximum number of edges to keep."""
    oversampling: float | None
    """About the number of edges to keep for each node."""
    gamma: float | None
    """The ridge, in the unit of the weights."""
    method: Literal["calibrated", "paper", "degree", "kn", "uniform"] | None
    delta: float | None
    """The failure probability of the `paper` method with an `epsilon`."""
    reconnect: bool | None
    """Whether dropped edges are restored until no component is split. They are by default."""
    tree: Literal["balanced", "sequential"] | None
    """The shape of the merge tree."""
    leaves: int | None
    """The number of its leaves."""
    seed: int | None


class ReadOptions(TypedDict, total=False):
    """How to read a file or a table. A column is a name, or a position counted from 1."""

    format: Literal["edgelist", "mtx", "metis", "communities"] | None
    header: bool | None
    separator: str | None
    decimal: str | None
    source_column: str | int | None
    target_column: str | int | None
    weight_column: str | int | None
    unweighted: bool | None
    """Gives every edge the weight one, however often it is listed."""
    directed: bool | None
    """Keeps the direction of each edge."""
    type_column: str | int | None
    """The column of edge types, each of which becomes a relation."""
    bipartite: bool | None
    """Gives the sources and the targets separate ids. Nodes are then `(side, id)` pairs."""
    no_relations: bool | None
    """Reads only the undirected union of a file that declares relations."""
    side: str | None
    """The side of a bipartite graph that a file of labels or features is about."""
    node_column: str | int | None
    label_column: str | int | None
    value_column: str | int | None
    missing_label: Any
    """A label or value that means "unlabelled", or a list of them. See `propagate`."""
    multi_label: bool | None
