"""`python -m benchmarks [SUITE]...`, on Linux."""

import compileall
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import pingstone

# Every module here that has a function `run` is a suite.
SUITES = [
    path.stem
    for path in sorted(Path(__file__).parent.glob("*.py"))
    if "\ndef run(" in path.read_text(encoding="utf-8")
]
INSIDE = "PINGSTONE_BENCHMARK_NAMESPACE"

if INSIDE not in os.environ:
    # A network of our own, with only loopback in it, and mounts of our own for resolv.conf.
    unshare = ["--net", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    command = ["unshare", *unshare, sys.executable, "-m", "benchmarks", *sys.argv[1:]]
    os.execvpe(
        "unshare", command, os.environ | {INSIDE: "1", "PATH": os.environ["PATH"] + ":/usr/sbin"}
    )

if unknown := set(sys.argv[1:]) - set(SUITES):
    sys.exit(f"no such benchmark: {', '.join(unknown)}; choose from {', '.join(SUITES)}")
# As installing a wheel does, so that no start-up includes compiling.
compileall.compile_dir(Path(pingstone.__file__).parent, quiet=1)
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
with TemporaryDirectory() as directory:
    resolv_conf = Path(directory, "resolv.conf")
    resolv_conf.write_text("nameserver 127.0.0.1\n")
    subprocess.run(["mount", "--bind", resolv_conf, "/etc/resolv.conf"], check=True)
    for name in sys.argv[1:] or SUITES:
        import_module(f"benchmarks.{name}").run(Path(directory))
