"""Collects the fuzz targets and their seeds from every module here that defines them."""

from importlib import import_module
from pathlib import Path

TARGETS, SEEDS = {}, {}
for path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
    if path.stem != "catalog":
        module = import_module(f"fuzz.{path.stem}")
        TARGETS |= getattr(module, "TARGETS", {})
        SEEDS |= getattr(module, "SEEDS", {})
