"""The version, in a module of its own so that any layer may import it."""

__version__ = "1.2.0"
