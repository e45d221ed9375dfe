"""Reads a list of servers: an address a line, CSV or TSV, or Minetrack's `servers.json`."""

from pingstone.lists.files import ListError, read_list

__all__ = ["ListError", "read_list"]
