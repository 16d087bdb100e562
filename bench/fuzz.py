"""Coverage-guided fuzzing of each parser that we wrote. It exits 1 if any input fails.

A failing input is saved under the corpus, and `--replay` runs it again with no fuzzer.
"""

import argparse
import contextlib
import hashlib
import io
import logging
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

ATHERIS = "atheris==3.0.0"
HANG_S = 10
MOST_MEMORY_MB = 2000
LONGEST_INPUT_BYTES = 8192


def fuzz(name, corpus, seconds, seed, folder):
    """It goes on after an error, and saves the first input of each kind."""
    import atheris

    from rig.fuzz import TARGETS, each_change, mutated

    def mutate(data, most_bytes, seed):
        if (chance := random.Random(seed)).random() < 0.6 and untried:
            return untried.pop()[:most_bytes]
        if chance.random() < 0.5:
            return atheris.Mutate(data, most_bytes)
        return mutated(data, chance)[:most_bytes]

    def run(data):
        try:
            target.takes(data)
        except Exception as error:  # noqa: BLE001 - any other than the documented one
            frames = traceback.extract_tb(error.__traceback__)
            own = [each for each in frames if "/granaryd/" in each.filename] or frames
            kind = f"{type(error).__name__} at {own[-1].filename}:{own[-1].lineno}"
            if kind not in seen:
                seen.add(kind)
                path = corpus / f"{name}-crash-{hashlib.sha256(data).hexdigest()[:8]}"
                path.write_bytes(data)
                print(f"FAILED {path}: {kind}: {str(error)[:100]!r}", file=sys.stderr)

    os.dup2(os.open(corpus / f"{name}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    logging.disable()
    warnings.simplefilter("ignore", RuntimeWarning)  # numpy's, of absurd numbers
    seen, kept = set(), corpus / name
    kept.mkdir(parents=True, exist_ok=True)
    with TARGETS[name](folder) as target:
        for number, each in enumerate(target.seeds):
            (kept / f"seed-{number}").write_bytes(each)
        untried = [each for data in target.seeds for each in each_change(data)]
        random.Random(seed).shuffle(untried)
        options = {
            "max_total_time": seconds,
            "seed": seed,
            "timeout": HANG_S,
            "rss_limit_mb": MOST_MEMORY_MB,
            "max_len": LONGEST_INPUT_BYTES,
            "artifact_prefix": f"{kept}-",
            "print_final_stats": 1,
        }
        flags = [f"-{key}={value}" for key, value in options.items()]
        atheris.Setup([sys.argv[0], str(kept), *flags], run, custom_mutator=mutate)
        atheris.Fuzz()  # it ends the process


def measure(name, corpus, seconds, seed):
    """Whether all went well. A fork spares each target the seconds that instrumenting takes."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = name, corpus, seconds, seed, Path(folder)
        (child := multiprocessing.get_context("fork").Process(target=fuzz, args=arguments)).start()
        before = os.times()
        child.join()
    cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
    said = (corpus / f"{name}.log").read_text(errors="replace")
    failures = re.findall("^FAILED .*", said, re.MULTILINE)
    runs = re.findall(r"number_of_executed_units: (\d+)", said) or [0]
    edges = re.findall(r"cov: (\d+)", said) or [0]
    done = f"{name}: {int(runs[-1]):,} inputs in {cpu_s:.0f} s of CPU, {edges[-1]} branches"
    print(done, *failures, sep="\n")
    if child.exitcode:
        print(said[-3000:])
    return not (failures or child.exitcode)


def replay(path):
    from rig.fuzz import TARGETS

    prepare = TARGETS[path.name.partition("-")[0]]
    with tempfile.TemporaryDirectory() as folder, prepare(Path(folder)) as target:
        print("Taken." if target.takes(path.read_bytes()) else "Refused, as documented.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help="by default, all")
    parser.add_argument("--seconds", type=int, default=20, help="for each target")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--corpus", type=Path, default=Path(".venv/fuzz"), help="it is kept")
    parser.add_argument("--replay", type=Path, metavar="FILE")
    if (options := parser.parse_args()).replay:
        return replay(options.replay)
    (corpus := options.corpus.resolve()).mkdir(parents=True, exist_ok=True)
    if not (tools := corpus / ATHERIS).exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", tools, ATHERIS]
        subprocess.run(pip, check=True)
    sys.path.append(str(tools))
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import atheris

    instrumenting = atheris.instrument_imports(include=["granaryd"], enable_loader_override=False)
    with instrumenting, contextlib.redirect_stderr(io.StringIO()):  # it names each module
        from rig.fuzz import TARGETS
    if unknown := set(options.targets) - TARGETS.keys():
        parser.error(f"no target {min(unknown)}. There are {', '.join(TARGETS)}")
    sys.stdout.reconfigure(line_buffering=True)
    names = options.targets or TARGETS
    passed = [measure(name, corpus, options.seconds, options.seed) for name in names]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
