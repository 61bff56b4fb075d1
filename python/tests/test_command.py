"""The `propagraph` script of the wheel, which is `python -m propagraph`."""

import os
import signal
import subprocess
import sys
import time
from importlib.metadata import entry_points
from pathlib import Path

import propagraph as pg
import pytest
from propagraph.__main__ import main

DATA_DIRECTORY = Path(__file__).parents[2] / "examples" / "data"
TIMEOUT_SECONDS = 60


def start_command(*arguments, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", "propagraph", *map(str, arguments)]
    return subprocess.Popen(command, cwd=DATA_DIRECTORY, **streams | options)


def test_the_script_is_declared():
    (script,) = entry_points(group="console_scripts", name="propagraph")
    assert script.load() is main


@pytest.mark.parametrize(
    ("arguments", "exit_code", "expected"),
    [
        ("--version", 0, f"propagraph {pg.__version__}"),
        ("label edges.tsv --labels seeds.csv", 0, "n0,red,1.000000,seed"),
        ("label absent.tsv --labels seeds.csv", 1, "error: absent.tsv"),
        ("label edges.tsv", 2, "no labels were given"),
        ("label --absent", 2, "Usage: propagraph label"),
    ],
)
def test_exit_codes_and_messages(arguments, exit_code, expected):
    process = start_command(*arguments.split())
    stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == exit_code
    assert expected in (stderr if exit_code else stdout)


def test_a_closed_pipe_is_not_an_error():
    reader, writer = os.pipe()
    os.close(reader)
    process = start_command("label", "edges.tsv", "--labels", "seeds.csv", "-q", stdout=writer)
    os.close(writer)
    assert (process.communicate(timeout=TIMEOUT_SECONDS)[1], process.returncode) == ("", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_removes_the_unfinished_output(tmp_path, number):
    process = start_command(
        *("label", "-", "--labels", "seeds.csv", "-o", tmp_path / "out.csv"),
        stdin=subprocess.PIPE,
        # A background job inherits SIGINT as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not any(tmp_path.iterdir()):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        process.send_signal(number)
        assert (process.wait(TIMEOUT_SECONDS), process.stderr.read()) == (130, "")
    assert not any(tmp_path.iterdir())
