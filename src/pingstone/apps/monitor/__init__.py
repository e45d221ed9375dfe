"""`pingstone monitor`: history, a dashboard, metrics and alerts, built from one `MonitorConfig`.

    list file -> watcher -> checking/ -> storage/ -> site/: pages and API
                               |-> alerts/
                               '-> site/: metrics and /health

`service.py` joins the parts, and `target.py` has the values that they share. The pages and the API
read only what has been committed. Metrics and alerts come from memory, so they go on when the disk
is full.
"""
