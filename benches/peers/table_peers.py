"""Peers that train on the rows of a table. Each returns a probability for every row and class."""

import numpy as np
import pandas as pd
from real_data import Dataset
from sklearn.ensemble import RandomForestClassifier

TREE_COUNT, THREAD_COUNT = 200, 2


class FrameEncoder:
    """Numbers with medians for missing cells, then one-hot categories. Trees need no scaling."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.medians = frame.select_dtypes("number").median()
        others = frame.select_dtypes(exclude="number")
        self.levels = {name: pd.Index(cells.dropna().unique()) for name, cells in others.items()}

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        blocks = [frame[self.medians.index].fillna(self.medians).to_numpy(np.float32)]
        for name, levels in self.levels.items():
            blocks.append(levels.get_indexer(frame[name])[:, None] == np.arange(len(levels)))
        return np.hstack(blocks, dtype=np.float32)


def encode_rows(rows: np.ndarray | pd.DataFrame) -> np.ndarray:
    return FrameEncoder(rows).encode(rows) if isinstance(rows, pd.DataFrame) else rows


def fit_forest(rows: np.ndarray, classes: np.ndarray) -> RandomForestClassifier:
    forest = RandomForestClassifier(TREE_COUNT, n_jobs=THREAD_COUNT, random_state=0)
    return forest.fit(rows, classes)


def run_forest(dataset: Dataset, seeds: np.ndarray, classes: np.ndarray) -> np.ndarray:
    rows = encode_rows(dataset.features)
    return fit_forest(rows[seeds], classes).predict_proba(rows)
