"""Runs the command as `python -m pingstone`."""

from pingstone.cli import main

main()
