"""The corpus under mypy in each of its modes, and under Python, which must agree on what is a mistake."""

import importlib
import os
import re
import sys

import pytest

import typedtensor as tt
from tests.typing.project import Project, corpus, disagreements, expectations

SOURCES = corpus()
FILES = [f"{name}.py" for name in SOURCES]


def cases(prefix):
    return [
        (name, case)
        for name, source in SOURCES.items()
        if name.startswith(prefix)
        for case in re.findall(r"^def (case_\w+)", source, re.M)
    ]


@pytest.fixture(scope="module")
def cold(project):
    return project.check(*project.write(**SOURCES))


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    Project(folder).write(**SOURCES)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module
    for name in SOURCES:
        sys.modules.pop(name, None)


def test_size():
    assert len(cases("wrong")) >= 100
    assert len(cases("right")) >= 60


def test_every_mistake_is_caught_once_and_nothing_else(cold):
    assert disagreements(cold, expectations(SOURCES)) == []


def test_cached(project, cold):
    assert project.check(*FILES) == cold


def test_cached_imports_of_changed_files(project, cold):
    project.write(**{name: f"{source}# changed\n" for name, source in SOURCES.items() if name != "common"})
    assert project.check(*FILES) == cold


def test_parallel(project, cold):
    assert project.check("-n", "2", "--cache-dir", "parallel", *FILES) == cold


def test_other_parser(project, cold):
    assert project.check("--no-native-parser", "--cache-dir", "parser", *FILES) == cold


def test_daemon(project, cold):
    def check():
        return project.messages("mypy.dmypy", "run", "--timeout", "300", "--", *FILES)

    try:
        assert check() == cold
        project.write(**{name: f"{source}# changed again\n" for name, source in SOURCES.items()})
        assert check() == cold
        project.write(common=SOURCES["common"].replace("COLS: Final = 28", "COLS: Final = 290"))
        assert any("(N, 1, 28, 290)" in message.text for message in check())
        project.write(**SOURCES)
        assert check() == cold
    finally:
        project.run("mypy.dmypy", "stop")


@pytest.mark.skipif("TYPEDTENSOR_OLDEST_MYPY" not in os.environ, reason="names a Python with the oldest mypy")
def test_oldest_mypy(tmp_path):
    project = Project(tmp_path, os.environ["TYPEDTENSOR_OLDEST_MYPY"])
    assert disagreements(project.check(*project.write(**SOURCES)), expectations(SOURCES)) == []


@pytest.mark.parametrize(("module", "case"), cases("right") + cases("portable"))
def test_right_programs_run(load, module, case):
    assert getattr(load(module), case)() is None


@pytest.mark.parametrize(("module", "case"), cases("wrong"))
def test_wrong_programs_raise(load, module, case):
    with pytest.raises((tt.ShapeError, tt.DTypeError)):
        getattr(load(module), case)()
