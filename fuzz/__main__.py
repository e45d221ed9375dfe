"""`python -m fuzz [--seconds N] [TARGET...]`. An input that fails is kept in fuzz/corpus."""

import argparse
import multiprocessing
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pingstone"]):
    from fuzz.catalog import SEEDS, TARGETS


def fuzz(name, seconds):
    corpus = Path(__file__).with_name("corpus") / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]):
        (corpus / f"seed{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=4096", "-verbosity=0"]
    flags += ["-print_final_stats=1", f"-artifact_prefix={corpus}-"]
    print(f"fuzzing {name}", flush=True)
    atheris.Setup([sys.argv[0], str(corpus), *flags], TARGETS[name])
    atheris.Fuzz()


def passes(name, seconds):
    # libFuzzer ends its process, so each target needs one. A fork is already instrumented.
    process = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, seconds))
    process.start()
    process.join()
    return process.exitcode == 0


parser = argparse.ArgumentParser()
parser.add_argument("--seconds", type=int, default=60, help="for each target")
parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
arguments = parser.parse_args()
failed = [name for name in arguments.targets or TARGETS if not passes(name, arguments.seconds)]
sys.exit(f"findings in: {', '.join(failed)}" if failed else 0)
