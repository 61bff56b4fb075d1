"""Listing shards, and fetching those that have an fsspec URL."""

from __future__ import annotations

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import fsspec

from .._options import Path

# The bytes of a remote shard that are fetched to detect its columns.
_HEAD_BYTES = 1 << 22


def _is_url(path: Path) -> bool:
    return "://" in os.fspath(path)


def list_files(path: Path) -> list[str]:
    """The files of a pattern or directory. Paths are absolute, since workers have their own cwd."""
    is_url = _is_url(path)
    filesystem, name = fsspec.url_to_fs(path if is_url else os.path.abspath(path))
    is_pattern = re.search(r"[*?[]", name) and not filesystem.exists(name)
    files = []
    for match in sorted(filesystem.glob(name)) if is_pattern else [name]:
        if not filesystem.isdir(match):
            files.append(match)
            continue
        # Spark and Dask write metadata and checksums beside the parts, named _… or .….
        parts = sorted(filesystem.find(match))
        files += [part for part in parts if not re.search(r"/[._]", part[len(match) :])]
    if not files:
        raise FileNotFoundError(errno.ENOENT, "no file matches", os.fspath(path))
    return [filesystem.unstrip_protocol(file) if is_url else file for file in files]


@contextmanager
def fetch_files(paths: Sequence[Path], *, is_head_only: bool = False) -> Iterator[list[Path]]:
    """Local paths for `paths`: a URL is copied to a temporary file with the same base name."""
    with ExitStack() as stack:
        local_paths = list(paths)
        for index, url in enumerate(paths):
            if _is_url(url):
                directory = stack.enter_context(tempfile.TemporaryDirectory())
                local_paths[index] = os.path.join(directory, os.path.basename(url))
                with fsspec.open(url) as remote, open(local_paths[index], "wb") as local:
                    if is_head_only:
                        local.write(remote.read(_HEAD_BYTES))
                    else:
                        shutil.copyfileobj(remote, local, _HEAD_BYTES)
        yield local_paths
