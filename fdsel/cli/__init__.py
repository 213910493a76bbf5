"""The `fdsel` command."""

import atexit
import gc

from fdsel.cli.commands import main

__all__ = ["main", "run"]


def run() -> None:
    """The entry point of a process of its own."""
    # Most of a short run is imports, and collecting among their objects takes a third of that.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    main(prog_name="fdsel")
