"""`pingstone monitor`: history, a dashboard, metrics and alerts.

    schedule -> net.bulk -> recorder -> store -> archive -> api, pages
                               |-> alerts
                               '-> metrics

The pages and the API read only what the store has committed. Metrics and alerts come from memory,
so they go on when the disk is full.
"""
