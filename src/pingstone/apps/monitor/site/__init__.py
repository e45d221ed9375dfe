"""The monitor's web site: pages, JSON routes, metrics and `/probe`.

    database, recorder  ->  snapshot  ->  pages, api, metrics, health
                               |
                           disclosure

No route sees the database or the recorder. Each gets a `Snapshot` or the `MonitorView`, which pass
all that they hand out through a `Disclosure`. With `--public`, that is the one that withholds
secrets, so a new route or template cannot leak what it was never given.
"""
