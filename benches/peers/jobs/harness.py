"""Benchmark harness: registers jobs, times each against its peer, and formats table rows."""

import os
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import propagraph as pg
import scipy.sparse as sp
from common import time_best_of

SMALL, LARGE = 3_000, 1_000_000
BINARY = os.environ.get("PROPAGRAPH_BINARY", "target/release/propagraph")

CheckResult = tuple[bool, str]
Check = Callable[[Any, Any], CheckResult]


class Benchmark(NamedTuple):
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    check: Check
    """Takes both results. Returns whether ours is acceptable, and the measured quality."""


SetUp = Callable[[int, Path], Benchmark]


class MissingDataError(Exception):
    """Raised by a set-up function to skip its job."""


@dataclass(frozen=True)
class Job:
    name: str
    peer: str
    size: int
    required: float
    set_up: SetUp
    opt_in_word: str
    """If not empty, the job runs only for a filter that contains this word."""

    def is_selected(self, filters: list[str]) -> bool:
        return any(word in self.name and self.opt_in_word in word for word in filters or [""])

    def run(self, directory: Path) -> str:
        try:
            benchmark = self.set_up(self.size, directory)
        except MissingDataError as error:
            return f"| {self.name} | {self.peer} | | | | {self.required:g} | | | skipped: {error} |"
        (ours, our_result), (theirs, peer_result) = (
            time_adaptively(benchmark.ours),
            time_adaptively(benchmark.theirs),
        )
        is_acceptable, quality = benchmark.check(our_result, peer_result)
        status = "met" if is_acceptable and theirs / ours >= self.required else "MISSED"
        cells = f"{theirs:.3g} | {ours:.3g} | {theirs / ours:.1f} | {self.required:g} |"
        return f"| {self.name} | {self.peer} | {cells} | | {status}; {quality} |"


JOBS: list[Job] = []


def register_job(
    name: str,
    peer: str,
    sizes: tuple[int, ...] = (SMALL, LARGE),
    required: float = 1,
    opt_in_word: str = "",
) -> Callable[[SetUp], SetUp]:
    """Register a job at each size. Its set-up function gets the size and a temporary directory."""

    def register(set_up: SetUp) -> SetUp:
        JOBS.extend(
            Job(f"{name}, {size:,}", peer, size, required, set_up, opt_in_word) for size in sizes
        )
        return set_up

    return register


def time_adaptively(work: Callable[[], Any]) -> tuple[float, Any]:
    """The best time of `work`, repeated for up to 1.5 s to reduce timing noise, and its result."""
    seconds, result = time_best_of(1, work)
    repeat_count = min(int(1.5 / seconds), 50)
    return (min(seconds, time_best_of(repeat_count, work)[0]) if repeat_count else seconds), result


class PeakMemory:
    """Records the peak resident memory in its `with` blocks. Only Linux reports it."""

    total_bytes = increase_bytes = initial_bytes = 0

    def __enter__(self) -> None:
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")  # Resets VmHWM.
            self.initial_bytes = self.read_peak_bytes()

    def __exit__(self, *_: object) -> None:
        if self.initial_bytes:
            peak_bytes = self.read_peak_bytes()
            self.total_bytes = max(self.total_bytes, peak_bytes)
            self.increase_bytes = max(self.increase_bytes, peak_bytes - self.initial_bytes)

    def __str__(self) -> str:
        if not self.total_bytes:
            return "peak memory not measured"
        return f"peak {self.increase_bytes / 1e6:.0f} MB, {self.total_bytes / 1e6:.0f} MB in all"

    @staticmethod
    def read_peak_bytes() -> int:
        return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


@cache
def build_planted(
    node_count: int, classes: int = 10, degree: int = 16
) -> tuple[pg.Graph, np.ndarray]:
    return pg.planted(node_count, node_count * degree // 2, classes=classes, seed=3)


def to_scipy_matrix(graph: pg.Graph, weighted: bool = False) -> sp.csr_matrix:
    matrix = sp.csr_matrix(graph.to_scipy())
    if weighted:
        entries = matrix.tocoo()
        matrix.data = 0.25 + (entries.row + entries.col) % 97 / 8
    return matrix


def run_command(*arguments: object) -> None:
    subprocess.run([BINARY, "--quiet", *map(str, arguments)], check=True)


def build_accuracy_check(truth: np.ndarray) -> Check:
    def check(ours: np.ndarray, theirs: np.ndarray) -> CheckResult:
        accuracy, peer_accuracy = np.mean(ours == truth), np.mean(theirs == truth)
        return (
            accuracy >= peer_accuracy - 0.02,
            f"{accuracy:.1%} correct, the peer {peer_accuracy:.1%}",
        )

    return check


def build_equality_check(
    description: str, ours: Callable[[Any], Any], theirs: Callable[[Any], Any]
) -> Check:
    """A check that the arrays which `ours` and `theirs` extract from the results are equal."""

    def check(our_result: Any, peer_result: Any) -> CheckResult:
        first, second = np.ravel(ours(our_result)), np.ravel(theirs(peer_result))
        equal = first.shape == second.shape and np.allclose(first, second, 1e-4, 1e-6)
        return equal, f"{'the same' if equal else 'other'} {description}"

    return check


def get_sorted_degrees(graph: pg.Graph | sp.csr_matrix) -> np.ndarray:
    """Excludes isolated nodes, which an edge list cannot represent."""
    degrees = graph.degrees() if isinstance(graph, pg.Graph) else np.ravel(graph.sum(axis=1))
    return np.sort(degrees[degrees > 0])


CHECK_DEGREES = build_equality_check("degrees", get_sorted_degrees, get_sorted_degrees)
