"""The monitor's soak test: 2,000 servers under random faults, with every alert counted.

    python -m benchmarks.soak [--minutes 60] [--seed N] [--fault NAME]...

It needs Linux with `unshare`, `nsenter`, `ip` and `nft`, and makes network namespaces of its own.
"""
