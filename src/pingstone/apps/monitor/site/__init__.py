"""The monitor's web sites: pages, JSON routes, metrics and `/probe`.

    recorder  ->  board       ->  snapshot  ->  pages, api, metrics, health
    database  ->  disclosure  ->

The private site and the public one have the same routes. No route sees the database or the
recorder. Each gets a `Snapshot` or the `MonitorView`, which for the public site hand out only what
is public, so a new route or template cannot leak what it was never given.
"""
