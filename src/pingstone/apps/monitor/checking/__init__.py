"""Follows the list file, and records what the poller's checks find."""
