import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import typedtensor as tt

PACKAGE = Path(tt.__file__).parent


def python(code, cwd=PACKAGE.parent):
    return subprocess.run([sys.executable, "-c", code], cwd=cwd, capture_output=True, text=True)


def test_the_whole_api_loads_no_dependency_but_numpy():
    code = (
        "import sys; before = set(sys.modules); from typedtensor import *; "
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = {name for name in python(code).stdout.split() if "cython" not in name}
    assert loaded == {"numpy", "typedtensor"}


def test_names_load_on_first_use():
    assert {"Tensor", "warp_affine", "RandomAffine", "Dataset", "load", "datasets", "presets"} <= set(dir(tt))
    assert all(getattr(tt, name) is not None for name in tt.__all__)
    with pytest.raises(AttributeError, match="no attribute 'Datasett'"):
        _ = tt.Datasett


def test_an_unbuilt_tree_says_so(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "typedtensor", ignore=shutil.ignore_patterns("*.so"))
    assert "source tree that is not built" in python("import typedtensor.image", tmp_path).stderr
