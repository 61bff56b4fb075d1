"""The GIL, Ctrl-C, progress, threads and forks."""

import ast
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from inspect import signature
from pathlib import Path

import propagraph as pg
import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals or fork")


def run_long_propagation(graph, **keywords):
    """A run of many minutes."""
    pg.propagate(graph, {0: 0, 1: 1}, method="slp-paper", epochs=10**7, **keywords)


def test_progress_callback_runs_on_the_calling_thread(communities):
    steps = []

    def record_progress(stage, done, total):
        steps.append((threading.get_ident(), done, total))

    pg.propagate(
        communities[0], {0: 0, 1: 1}, method="slp-paper", epochs=4, progress=record_progress
    )
    assert {step[0] for step in steps} == {threading.get_ident()}
    assert len(steps) >= 4 and all(done <= total for _, done, total in steps)


def test_an_exception_in_the_progress_callback_cancels(communities):
    with pytest.raises(ZeroDivisionError):
        run_long_propagation(communities[0], progress=lambda *_: 1 / 0)


@posix
def test_other_threads_run_and_ctrl_c_stops_the_call(communities):
    # The signal is sent by Python code on another thread, which needs the GIL.
    timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        run_long_propagation(communities[0])
    signal.signal(signal.SIGINT, previous_handler)
    assert pg.propagate(communities[0], {0: 0, 1: 1}).reached.any()


def test_concurrent_and_reentrant_calls(communities):
    graph, truth = communities

    def compute_scores(_=None):
        return pg.propagate(graph, range(30), truth[:30], "harmonic", threads=1).scores.tobytes()

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(compute_scores, range(8)))
    pg.propagate(
        graph,
        {0: 0},
        method="slp-paper",
        epochs=2,
        threads=1,
        progress=lambda *_: results.append(compute_scores()),
    )
    assert len(results) > 8 and set(results) == {compute_scores()}


def label_file(path):
    return pg.propagate(path, {0: "a", 1: "b"}).labels.tolist()


@posix
def test_a_forked_child_creates_its_own_thread_pool(communities, tmp_path):
    communities[0].write(tmp_path / "edges.tsv")
    expected = label_file(tmp_path / "edges.tsv")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(label_file, [tmp_path / "edges.tsv"]).get(120) == expected


def test_importing_loads_no_optional_library():
    code = "import sys, propagraph; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "numpy" in loaded
    assert not {"scipy", "pandas", "pyarrow", "networkx", "sklearn", "dask"} & set(loaded)


def test_the_stub_matches_the_native_module():
    constants = {"VERSION", "DEFAULT_RELATION"}

    def compare(stub, native):
        members = {n.name: n for n in stub.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
        members.pop("__new__", None)
        assert set(members) == {name for name in dir(native) if name[0] != "_"} - constants
        for name, member in members.items():
            if isinstance(member, ast.ClassDef):
                compare(member, getattr(native, name))
            elif callable(function := getattr(native, name)):
                assert [a.arg for a in member.args.args] == list(signature(function).parameters)

    compare(ast.parse(Path(pg.__file__).with_name("_native.pyi").read_text()), pg._native)
