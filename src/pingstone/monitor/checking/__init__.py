"""Decides when each server is checked, and records what the checks find."""
