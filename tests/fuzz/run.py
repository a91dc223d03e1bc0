"""Fuzzes the readers with atheris (`pip install atheris`).

    python -m tests.fuzz.run [--seconds 60] [TARGET ...]

Inputs that fail are written to build/fuzz/. Keep each finding as a small case in that format's tests.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path


def fuzz(target, seconds, scratch):
    import atheris

    with atheris.instrument_imports(include=["typedtensor.formats", "typedtensor.data.storage_manifest"]):
        import typedtensor.formats.detection  # noqa: F401
        from tests.fuzz import targets

    corpus, findings = scratch / "corpus", Path("build/fuzz")
    for folder in (corpus, findings, scratch / "input"):
        folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(targets.TARGETS[target][1]()):
        (corpus / str(number)).write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=3072", "-max_len=8192"]
    arguments = [sys.argv[0], str(corpus), f"-artifact_prefix={findings}/{target}-", "-seed=1", *limits]
    atheris.Setup(arguments, partial(targets.check, targets.prepare(target, scratch / "input")))
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description="Fuzz the readers.")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="default: all")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--scratch", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.scratch:
        fuzz(arguments.targets[0], arguments.seconds, arguments.scratch)

    from tests.fuzz.targets import TARGETS

    failed = False
    for target in arguments.targets or TARGETS:  # libFuzzer ends its process, so each target gets one
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "tests.fuzz.run", target, f"--seconds={arguments.seconds}"]
            run = subprocess.run(
                [*command, f"--scratch={scratch}"], capture_output=True, text=True, errors="replace"
            )
        report = [
            line for line in (run.stderr + run.stdout).splitlines() if not line.startswith(("#", "INFO"))
        ]
        print(f"{target}:", *report[-40 if run.returncode else -1 :], sep="\n  ", flush=True)
        failed |= bool(run.returncode)
    sys.exit(failed)


if __name__ == "__main__":
    main()
