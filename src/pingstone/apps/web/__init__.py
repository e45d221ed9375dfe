"""What the monitor's dashboard and the look-up service share.

That is the web server with its limits, the base template and its styles, and the error pages.
"""
