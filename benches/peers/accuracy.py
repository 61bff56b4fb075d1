"""Prints the accuracy tables of the README and the manual. benches/accuracy runs this file."""

import argparse
import json
import sys
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import confidence
import feature_peers
import numpy as np
import pandas as pd
import propagraph as pg
import scipy.sparse as sp
import table_peers
from common import build_partial_labels
from real_data import Dataset, load_attributed, load_graph, load_mixed, sample_seeds
from sklearn.metrics import roc_auc_score

OUTPUT_DIRECTORY = Path("target/accuracy")
BEST_PEER = "Best peer of each cell"
GRAPHS = (
    *("amazon-computers", "citeseer", "coauthor-physics", "cora", "email-eu-core"),
    *("facebook-pages", "mnist-10nn", "pendigits-10nn", "pubmed", "tolokers"),
    "wikipedia-crocodile",
)
ATTRIBUTED = (
    *("actor", "amazon-photo", "amherst", "blogcatalog", "chameleon", "citeseer"),
    *("coauthor-cs", "cora", "dblp", "facebook-pages", "minesweeper", "tolokers"),
)
TABLES = ("adult", "banking77", "ijcnn1", "mnist", "pendigits", "sms-spam", "trec")
MIXED = ("attrition", "churn", "credit", "hpc-jobs", "penguins")
RELATIONAL = ("acm-typed", "chameleon-directed", "freebase-typed", "genius", "yelp-fraud")
ALL_RATES = ("3/class", "10%", "50%")
FOLD_COUNT = 5

Model = Callable[..., np.ndarray]
"""Takes the data set, the seeds and their classes from 0. Returns each node's class, or its class
scores. A ranking takes the data set and the positives, and returns each node's score."""


def run_on_graph(dataset: Dataset, *labels: np.ndarray, method: str) -> np.ndarray:
    return pg.propagate(dataset.graph, *labels, method).labels.filled(-1)


def run_auto(dataset: Dataset, seeds: np.ndarray, classes: np.ndarray) -> np.ndarray:
    result = pg.propagate(dataset.graph, seeds, classes, features=dataset.features)
    class_frequencies = np.bincount(classes) / len(classes)
    return np.where(result.reached[:, None], result.probabilities, class_frequencies)


def run_on_predictions(dataset: Dataset, *labels: np.ndarray) -> np.ndarray:
    predictions = feature_peers.run_logistic(dataset, *labels)
    return pg.propagate(dataset.graph, *labels, base_predictions=predictions).probabilities


def run_ablation(
    dataset: Dataset, *labels: np.ndarray, graph: str = "real", features: str = "real"
) -> np.ndarray:
    """Each input is "real", "absent", or "noise": its nodes are then randomly permuted."""
    order = np.random.default_rng(0).permutation(len(dataset.truth))
    if graph == "noise":
        dataset = dataset._replace(graph=dataset.graph[order][:, order])
    elif graph == "absent":
        dataset = dataset._replace(graph=sp.csr_matrix(dataset.graph.shape))
    if features != "real":
        dataset = dataset._replace(
            features=dataset.features[order] if features == "noise" else None
        )
    return run_auto(dataset, *labels)


def run_on_relations(dataset: Dataset, *labels: np.ndarray) -> np.ndarray:
    directed = [key for key in dataset.relations if key.startswith("directed_")]
    graph = pg.Graph.from_relations(dataset.relations, directed=directed)
    return run_auto(dataset._replace(graph=graph), *labels)


def run_on_table(dataset: Dataset, *labels: np.ndarray) -> np.ndarray:
    partial_labels = build_partial_labels(len(dataset.truth), *labels)
    return pg.sklearn.GraphClassifier().fit(dataset.features, partial_labels).label_distributions_


def run_on_new_rows(dataset: Dataset, seeds: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Predicts each fold of the unlabelled rows by a model that was fitted on all other rows."""
    rows, labels = dataset.features, build_partial_labels(len(dataset.truth), seeds, classes)
    folds = np.random.default_rng(0).integers(FOLD_COUNT, size=len(labels))
    probabilities = np.zeros((len(labels), classes.max() + 1))
    for fold in range(FOLD_COUNT):
        is_new = (folds == fold) & (labels < 0)
        model = pg.sklearn.GraphClassifier().fit(rows[~is_new], labels[~is_new])
        probabilities[is_new] = model.predict_proba(rows[is_new])
    return probabilities


def load_table(data_directory: Path, name: str) -> Dataset:
    if name in MIXED:
        return load_mixed(data_directory, name)
    return load_attributed(data_directory, name, "tables")


def run_logistic_on_table(dataset: Dataset, *labels: np.ndarray) -> np.ndarray:
    rows = table_peers.encode_rows(dataset.features)
    return feature_peers.run_logistic(dataset._replace(features=rows), *labels)


def get_table_peers() -> dict[str, Model]:
    return {"random forest": table_peers.run_forest, "logistic regression": run_logistic_on_table}


def run_lightgbm_on_relations(dataset: Dataset, *labels: np.ndarray) -> np.ndarray:
    """A graph without features gives its adjacency rows as features."""
    features = dataset.graph if dataset.features is None else dataset.features
    replaced = dataset._replace(features=features)
    replaced.relations = dataset.relations
    return feature_peers.run_lightgbm(replaced, *labels)


def import_graph_peers() -> dict[str, Model]:
    from graph_peers import GRAPH_PEERS

    return {
        name: lambda dataset, *labels, peer=peer: peer(dataset.graph, *labels)
        for name, peer in GRAPH_PEERS.items()
    }


def get_prediction_peers() -> dict[str, Model]:
    return {
        "Correct and Smooth": feature_peers.run_correct_and_smooth,
        "logistic regression": feature_peers.run_logistic,
    }


def import_trained_peers() -> dict[str, Model]:
    import gnn_peers

    return {
        "GCN": gnn_peers.run_gcn,
        "GraphSAGE": gnn_peers.run_graphsage,
        "SGC": feature_peers.run_sgc,
        "LightGBM with neighbour means": feature_peers.run_lightgbm,
        **get_prediction_peers(),
    }


def run_rank(dataset: Dataset, positives: np.ndarray) -> np.ndarray:
    return pg.rank(dataset.graph, positives, dataset.features).scores


def import_rank_peers() -> dict[str, Model]:
    from rank_peers import run_pagerank_by_degree

    return {"PageRank / degree": lambda data, nodes: run_pagerank_by_degree(data.graph, nodes)}


@dataclass(frozen=True)
class Section:
    """One table, with a row for each data set and label rate."""

    ours: dict[str, Model]
    get_peers: Callable[[], dict[str, Model]] = dict
    names: tuple[str, ...] = ATTRIBUTED
    rates: tuple[str, ...] = ("10%",)
    trial_count: int = 3
    load: Callable[[Path, str], Dataset] = load_attributed
    differences: tuple[tuple[str, str], ...] = (("auto", BEST_PEER),)
    """Pairs of columns whose difference is printed too."""


RANK_SECTION = Section(
    {"rank": run_rank},
    import_rank_peers,
    rates=("30 positives",),
    trial_count=10,
    differences=(("rank", BEST_PEER),),
)


@dataclass(frozen=True)
class FigureSection:
    """A table whose trials each return several named figures."""

    score: Callable[[Dataset, str, int], confidence.Figures]
    rates: tuple[str, ...]
    trial_count: int
    names: tuple[str, ...] = GRAPHS
    load: Callable[[Path, str], Dataset] = load_graph
    score_peer: Callable[[Dataset, str, int], confidence.Figures] | None = None


def load_knn_graph(data_directory: Path, name: str) -> Dataset:
    dataset = load_table(data_directory, name)
    return dataset._replace(graph=pg.Graph.knn(dataset.features), features=None)


SECTIONS: dict[str, Section | FigureSection] = {
    "graphs": Section(
        {method: partial(run_on_graph, method=method) for method in ("auto", "slp")},
        import_graph_peers,
        GRAPHS,
        ("3/class", "1%", "10%"),
        trial_count=5,
        load=load_graph,
    ),
    "attributed": Section({"auto": run_auto}, import_trained_peers, rates=ALL_RATES),
    "citation": Section(
        {"auto": run_auto}, import_trained_peers, ("cora", "citeseer"), ("20/class",), trial_count=9
    ),
    "base-predictions": Section({"auto": run_on_predictions}, get_prediction_peers),
    "rank": replace(RANK_SECTION, names=GRAPHS, load=load_graph),
    "rank-attributed": RANK_SECTION,
    "noise": Section(
        {
            "noise features": partial(run_ablation, features="noise"),
            "graph alone": partial(run_ablation, features="absent"),
            "noise graph": partial(run_ablation, graph="noise"),
            "features alone": partial(run_ablation, graph="absent"),
        },
        differences=(("noise features", "graph alone"), ("noise graph", "features alone")),
    ),
    "tables": Section({"auto": run_on_table}, get_table_peers, TABLES, ALL_RATES, load=load_table),
    "mixed": Section({"auto": run_on_table}, get_table_peers, MIXED, ALL_RATES, load=load_table),
    "new-rows": Section(
        {"new rows": run_on_new_rows, "fitted rows": run_on_table},
        names=(*TABLES, *MIXED),
        load=load_table,
        differences=(("new rows", "fitted rows"),),
    ),
    "relational": Section(
        {"auto": run_on_relations, "auto on the union": run_auto},
        lambda: {"LightGBM with neighbour means": run_lightgbm_on_relations},
        RELATIONAL,
        ALL_RATES,
        load=partial(load_attributed, suite="relational"),
        differences=(("auto", "auto on the union"), ("auto", BEST_PEER)),
    ),
    "confidence": FigureSection(confidence.score_confidence, ("20 clustered/class", "10%"), 5),
    "unseen-classes": FigureSection(
        confidence.score_confidence, ("77 random",), 10, ("banking77",), load_knn_graph
    ),
    "selection": FigureSection(confidence.score_selection, ("10%",), 20),
    "stability": FigureSection(confidence.score_stability, ("200 random",), 15),
    "audit": FigureSection(
        confidence.score_audit, ("50%",), 3, TABLES, load_table, confidence.score_cleanlab
    ),
    "suggest": FigureSection(confidence.score_suggest, ("per class",), 10),
}


def score_ranking_trial(model: Model, dataset: Dataset, positive_count: int, trial: int) -> float:
    """AUC on the other labelled nodes. Trials alternate between the two largest classes."""
    truth = dataset.truth
    positive_class = np.argsort(-np.bincount(truth[truth >= 0]), kind="stable")[trial % 2]
    positives = sample_seeds(truth, f"{positive_count}/class", trial)
    positives = positives[truth[positives] == positive_class]
    is_test = truth >= 0
    is_test[positives] = False
    return roc_auc_score(truth[is_test] == positive_class, model(dataset, positives)[is_test])


def score_trial(model: Model, dataset: Dataset, rate: str, trial: int) -> float:
    """AUC for the scores of two classes, and otherwise accuracy, on the labelled non-seeds."""
    if rate.endswith(" positives"):
        return score_ranking_trial(model, dataset, int(rate.split()[0]), trial)
    seeds = sample_seeds(dataset.truth, rate, trial)
    class_ids, classes = np.unique(dataset.truth[seeds], return_inverse=True)
    is_test = dataset.truth >= 0
    is_test[seeds] = False
    output, expected = model(dataset, seeds, classes)[is_test], dataset.truth[is_test]
    if output.ndim == 1:
        predicted = np.where(output >= 0, output, np.bincount(classes).argmax())
    elif len(np.unique(expected)) == 2:
        return roc_auc_score(expected, np.nan_to_num(output[:, 1] - output[:, 0]))
    else:
        predicted = np.nan_to_num(output).argmax(axis=1)
    return np.mean(class_ids[predicted] == expected)


def score_cell(model: Model, dataset: Dataset, rate: str, trial_count: int) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Peers warn when they stop at their iteration limit.
        scores = [score_trial(model, dataset, rate, trial) for trial in range(trial_count)]
    return 100 * float(np.mean(scores))


def compute_checksum(dataset: Dataset) -> str:
    checksum = 0
    for item in (item for item in dataset if item is not None):
        item = pd.util.hash_pandas_object(item).values if isinstance(item, pd.DataFrame) else item
        for array in (item.indptr, item.indices, item.data) if sp.issparse(item) else (item,):
            checksum = zlib.crc32(array.tobytes(), checksum)
    return f"{checksum:08x}"


def get_or_compute_score(key: str, compute_score: Callable[[], float]) -> float:
    """Saves each new score at once, so that an interrupted run can resume."""
    path = OUTPUT_DIRECTORY / "peers.json"
    cache = json.loads(path.read_text()) if path.exists() else {}
    if key not in cache:
        cache[key] = compute_score()
        temporary_path = path.with_suffix(".tmp")
        temporary_path.write_text(json.dumps(cache, indent=1))
        temporary_path.replace(path)
    return cache[key]


def score_section(
    section: Section, data_directory: Path, names: list[str], peers: dict[str, Model]
) -> pd.DataFrame:
    rows = {}
    for name in names:
        print(f"scoring {name}", file=sys.stderr)
        dataset = section.load(data_directory, name)
        checksum = compute_checksum(dataset)
        for rate in section.rates:
            score = partial(score_cell, dataset=dataset, rate=rate, trial_count=section.trial_count)
            row = rows[name, rate] = {key: score(model) for key, model in section.ours.items()}
            for peer_name, peer in peers.items():
                key = f"{name}; {checksum}; {rate}; {section.trial_count} trials; {peer_name}"
                row[peer_name] = get_or_compute_score(key, partial(score, peer))
    table = pd.DataFrame.from_dict(rows, orient="index")
    if peers:
        table.insert(len(section.ours), BEST_PEER, table[list(peers)].max(axis=1))
    for first, second in section.differences:
        if second in table:
            table[f"{first} minus {second.lower()}"] = table[first] - table[second]
    return table


def score_figure_section(
    section: FigureSection, data_directory: Path, names: list[str], has_peers: bool
) -> pd.DataFrame:
    rows, score_peer = {}, section.score_peer if has_peers else None
    for name in names:
        print(f"scoring {name}", file=sys.stderr)
        dataset = section.load(data_directory, name)
        for rate in section.rates:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # An empty selection warns, and so do peers.
                trials = [
                    section.score(dataset, rate, trial)
                    | (score_peer(dataset, rate, trial) if score_peer else {})
                    for trial in range(section.trial_count)
                ]
            rows[name, rate] = pd.DataFrame(trials).mean().to_dict()
    return pd.DataFrame.from_dict(rows, orient="index")


def print_table(title: str, table: pd.DataFrame) -> None:
    """Prints Markdown, with the means of each label rate and of all cells."""
    rows, by_rate = list(table.iterrows()), table.groupby(level=1, sort=False)
    if len(by_rate) > 1:
        rows += [(("Mean", rate), row) for rate, row in by_rate.mean().iterrows()]
    rows.append((("Mean", "all"), table.mean()))
    print(f"## {title}\n\n| Data set | Seeds | {' | '.join(table.columns)} |")
    print("|---|---|" + "--:|" * len(table.columns))
    for keys, row in rows:
        print("|", " | ".join([*keys, *(f"{value:.1f}" for value in row)]), "|")
    print(flush=True)


def write_plot(data_directory: Path) -> None:
    graph, _, truth = load_graph(data_directory, "cora")
    nodes = np.flatnonzero(truth >= 0)
    methods = ["auto", "slp", "harmonic", "spreading", "poisson"]
    comparison = pg.evaluate(graph, nodes, truth[nodes], methods, trials=20, title="Cora")
    path = OUTPUT_DIRECTORY / "cora.svg"
    path.write_text(comparison.svg, encoding="utf-8")
    print(f"## plot\n\nWrote {path}.\n")


def print_far_rates(data_directory: Path) -> None:
    _, rows, truth = load_table(data_directory, "banking77")
    seeds = sample_seeds(truth, "10%", trial=0)
    labels = build_partial_labels(len(truth), seeds, truth[seeds])
    model = pg.sklearn.GraphClassifier().fit(rows, labels)
    with np.load(data_directory / "tables" / "banking77.npz") as archive:
        queries = {"banking77, held back": archive["later_x"].astype(np.float32)}
    queries["sms-spam"] = load_table(data_directory, "sms-spam").features
    print("## far\n\n| Rows given to a banking77 model | Count | Flagged, % |\n|---|--:|--:|")
    for name, new_rows in queries.items():
        print(f"| {name} | {len(new_rows)} | {100 * model.predict_far(new_rows).mean():.1f} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/accuracy")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    words, all_titles = set(arguments.words), {*SECTIONS, "plot", "far"}
    all_names = {name for section in SECTIONS.values() for name in section.names}
    if unknown := words - all_titles - all_names:
        choices = ", ".join([*sorted(all_titles), *sorted(all_names)])
        parser.error(f"{min(unknown)!r} is not a section or a data set: choose from {choices}")
    titles, names = words & all_titles or all_titles, words & all_names or all_names
    selected = {
        title: [name for name in section.names if name in names]
        for title, section in SECTIONS.items()
        if title in titles and names.intersection(section.names)
    }
    has_plot = "plot" in titles and "cora" in names
    has_far = "far" in titles and "banking77" in names
    if not (selected or has_plot or has_far):
        parser.error(f"the sections {sorted(titles)} have none of the data sets {sorted(names)}")

    OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    try:
        for title, section_names in selected.items():
            section = SECTIONS[title]
            if isinstance(section, FigureSection):
                has_peers = not arguments.no_peers
                table = score_figure_section(section, arguments.data, section_names, has_peers)
            else:
                peers = {} if arguments.no_peers else section.get_peers()
                table = score_section(section, arguments.data, section_names, peers)
            print_table(title, table)
        if has_far:
            print_far_rates(arguments.data)
        if has_plot:
            write_plot(arguments.data)
    except FileNotFoundError as error:
        parser.error(f"{error.filename} does not exist: docs/benchmarks.md describes --data")


if __name__ == "__main__":
    main()
