import re

import pytest

from tests.data.sets import ROOT, run_python, torchrun


def accuracies(result):
    return {int(epoch): float(value) for epoch, value in re.findall(r"epoch (\d+): .* (\S+)", result.stdout)}


def test_the_cnn_learns_alone_and_goes_on_under_torchrun(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    script = ROOT / "examples" / "torch_cnn.py"
    alone = accuracies(run_python(script, "--epochs=2", cwd=tmp_path))
    together = accuracies(torchrun(script, "--epochs=4", cwd=tmp_path))
    assert (list(alone), list(together)) == ([0, 1], [2, 3])
    assert together[3] > max(0.65, alone[0])


def test_the_jax_mlp_learns():
    pytest.importorskip("jax")
    assert accuracies(run_python(ROOT / "examples" / "jax_mlp.py"))[4] > 0.65
