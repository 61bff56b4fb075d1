import os
import runpy
from pathlib import Path

import propagraph as pg
import pytest

collect_ignore = ["loopback"]


@pytest.fixture(scope="session", autouse=True)
def address_log(tmp_path_factory):
    """Fails the run if it, or any process that it starts, uses an address other than 127.0.0.1."""
    log, hook_directory = (
        tmp_path_factory.mktemp("addresses") / "log",
        Path(__file__).parent / "loopback",
    )
    os.environ["ADDRESS_LOG"] = str(log)
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(hook_directory), os.getenv("PYTHONPATH")])
    )
    runpy.run_path(str(hook_directory / "sitecustomize.py"))
    yield log
    assert "refused" not in log.read_text()


@pytest.fixture(scope="session")
def communities():
    """A graph of three well-separated communities, and each node's community."""
    return pg.planted(600, 6000, classes=3, mixing=0.1, seed=1)
