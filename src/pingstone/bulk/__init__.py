"""Checks many servers at once: the engine, its limits and retries, and `check_many`."""
