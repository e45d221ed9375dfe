"""Tells people what the monitor sees, through channels that share the interface in `channel.py`.

Alerts are one channel:

    checks -> rules -> gathering -> notifier -> a destination for each recipient -> digest
              '--- announcer ----'

The other kind is a live message, which is posted once and then edited. To add one, write a subclass
of `LiveMessage`, as `discord.py` does, and name it in `outside.live_messages`.
"""
