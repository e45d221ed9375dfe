"""`pingstone monitor`: history, a dashboard, metrics and alerts, built from one `MonitorConfig`.

    list file -> watcher -> checking/ -> storage/ -> site/: pages and API
                               |-> alerts/
                               '-> board/ -> site/, and the live message in Discord

`service.py` joins the parts, and `target.py` has the values that they share. History is read from
what has been committed. How the servers are now comes from memory, so that the pages, the metrics
and the alerts go on when the disk is full.
"""
