"""Each exchange with a server, retries and fallbacks included, written once.

A conversation is a generator. It yields the steps in `steps` and is sent their outcomes, so it
reads like the protocol itself and touches no socket and no clock. `pingstone.net` carries it out.
"""
