"""The portable spelling, in checkers that have no plugin."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.typing.project import ROOT, corpus, expectations

SOURCE = corpus()["portable"]
COMMANDS = {
    "mypy": ["--strict", "--config-file="],
    "pyright": ["--pythonpath", sys.executable],
    "pyrefly": ["check", "--output-format=min-text", "--python-interpreter-path", sys.executable],
    "ty": ["check", "--output-format=concise", "--python", sys.prefix, "--extra-search-path", str(ROOT)],
}


@pytest.mark.parametrize("checker", COMMANDS)
def test_only_the_mistakes_are_reported(checker, tmp_path):
    program = shutil.which(
        checker, path=os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    )
    if program is None:
        pytest.skip(f"{checker} is not installed")
    (tmp_path / "portable.py").write_text(SOURCE)
    (tmp_path / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(ROOT)]}))
    (tmp_path / "pyrefly.toml").write_text(f"search-path = [{json.dumps(str(ROOT))}]\n")
    environment = {**os.environ, "MYPYPATH": str(ROOT), "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
    command = [program, *COMMANDS[checker], "portable.py"]
    output = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    reported = {int(line) for line in re.findall(r"portable\.py:(\d+)", output)}
    assert reported == {line for _, line in expectations({"portable": SOURCE})}, output
