"""`python -m fuzz [--seconds N] [TARGET...]`. An input that fails is kept in fuzz/corpus."""

import argparse
import subprocess
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pingstone"]):
    from fuzz.catalog import SEEDS, TARGETS

parser = argparse.ArgumentParser()
parser.add_argument("--seconds", type=int, default=60, help="for each target")
parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
arguments = parser.parse_args()
names = arguments.targets or list(TARGETS)

if len(names) > 1:
    # libFuzzer ends its process, so each target needs one of its own.
    command = [sys.executable, "-m", "fuzz", "--seconds", str(arguments.seconds)]
    failed = [name for name in names if subprocess.run([*command, name]).returncode]
    sys.exit(f"findings in: {', '.join(failed)}" if failed else 0)

corpus = Path(__file__).with_name("corpus") / names[0]
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(SEEDS[names[0]]):
    (corpus / f"seed{number}").write_bytes(seed)
flags = [f"-max_total_time={arguments.seconds}", "-timeout=10", "-max_len=4096", "-verbosity=0"]
flags += ["-print_final_stats=1", f"-artifact_prefix={corpus}-"]
print(f"fuzzing {names[0]}", flush=True)
atheris.Setup([sys.argv[0], str(corpus), *flags], TARGETS[names[0]])
atheris.Fuzz()
