"""Tells a server's outage from our own, so that our trouble is never its downtime."""
