"""What the plugin adds to mypy's processor time on a project without tensors: pytest's own source."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import _pytest

import typedtensor


def seconds(folder: Path, name: str, cold: bool) -> float:
    cache = folder / f"{name}-cache"
    if cold:
        shutil.rmtree(cache, ignore_errors=True)
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--config-file",
        f"{name}.ini",
        "--cache-dir",
        str(cache),
        "project",
    ]
    environment = {**os.environ, "PYTHONPATH": str(Path(typedtensor.__file__).parents[1])}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode > 1:
        raise RuntimeError(done.stdout + done.stderr)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(Path(_pytest.__file__).parent, folder / "project" / "_pytest")
        settings = "[mypy]\nno_site_packages = True\nignore_missing_imports = True\n"
        (folder / "without.ini").write_text(settings)
        (folder / "with.ini").write_text(f"{settings}plugins = typedtensor.mypy\n")
        print(f"{'':8}{'without':>9}{'with':>9}{'added':>8}")
        for label, rounds in (("cold", 4), ("cached", 15)):
            times = [
                [seconds(folder, name, label == "cold") for name in ("without", "with")]
                for _ in range(rounds)
            ]
            without, with_plugin = map(min, zip(*times, strict=True))
            print(f"{label:8}{without:8.3f}s{with_plugin:8.3f}s{with_plugin / without - 1:8.1%}")


if __name__ == "__main__":
    main()
