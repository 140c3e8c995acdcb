"""The `sigverify` command."""

from sigverify.cli.app import main

__all__ = ["main"]
