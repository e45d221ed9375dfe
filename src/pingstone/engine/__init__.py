"""Checks many servers at once. Start with `engine.py`, which explains how the parts fit."""
