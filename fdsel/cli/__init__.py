"""The `fdsel` command."""

from fdsel.cli.commands import main

__all__ = ["main"]
