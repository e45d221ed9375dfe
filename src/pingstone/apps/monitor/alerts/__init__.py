"""Decides which checks are worth a message, and delivers those messages."""
