"""The `propagraph` command, also run as `python -m propagraph`."""

import sys

from . import _native


def main() -> int:
    """Runs the command with the arguments of this process, and returns the exit code."""
    return _native.run_command_line(["propagraph", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
