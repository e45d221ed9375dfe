"""The monitor's web site: pages, JSON routes, metrics and `/probe`."""
