"""A user's project on disk, and mypy run over it."""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
CORPUS = Path(__file__).parent / "corpus"

_CONFIG = """[mypy]
plugins = typedtensor.mypy
strict = True
local_partial_types = True
mypy_path = {root}
"""


class Message(NamedTuple):
    file: str
    line: int
    text: str
    code: str | None


class Project:
    def __init__(self, folder, python=sys.executable):
        self.folder = folder
        self.python = python
        (folder / "mypy.ini").write_text(_CONFIG.format(root=ROOT))

    def write(self, **modules):
        for name, source in modules.items():
            (self.folder / f"{name}.py").write_text(source)
        return [f"{name}.py" for name in modules]

    def run(self, *arguments):
        done = subprocess.run(
            [self.python, "-m", *arguments],
            cwd=self.folder,
            env={**os.environ, "PYTHONPATH": str(ROOT)},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode in (0, 1), done.stdout + done.stderr
        assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
        return done.stdout

    def messages(self, *arguments):
        """The errors and notes in the project's own files."""
        found = re.findall(r"^(\w+\.py):(\d+): \w+: (.*?)(?:  \[([\w-]+)\])?$", self.run(*arguments), re.M)
        return sorted(Message(file, int(line), text, code or None) for file, line, text, code in found)

    def check(self, *arguments):
        return self.messages("mypy", *arguments)


def corpus():
    return {path.stem: path.read_text() for path in sorted(CORPUS.glob("*.cases"))}


def expectations(sources):
    """For each marked line, the error code and a part of the message."""
    return {
        (f"{name}.py", number): (marked[1] or "shape", marked[2] or "")
        for name, source in sources.items()
        for number, line in enumerate(source.splitlines(), 1)
        if (marked := re.search(r"  # E(?:\[([\w-]+)\]|: (.*))$", line))
    }


def disagreements(messages, expected):
    """False alarms, misses, repeats and wrong messages."""
    errors = [message for message in messages if message.code]
    missing = dict(expected)
    wrong = []
    for error in errors:
        code, part = missing.pop((error.file, error.line), (None, ""))
        if error.code != code or part not in error.text:
            wrong.append(f"{error.file}:{error.line}: {error.text} [{error.code}]")
    return wrong + [f"{file}:{line}: missed {part or code}" for (file, line), (code, part) in missing.items()]
