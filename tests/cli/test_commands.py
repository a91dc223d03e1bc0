import os
import pty
import re
import subprocess
import sys
import termios

import numpy as np
import pytest
from PIL import Image

import typedtensor as tt
from tests.formats.builders import ROOT, assert_holds, contents, mnist_files, noise, picture, write, write_all
from typedtensor.cli import main
from typedtensor.cli.mlp import Perceptron

IMAGES = noise(3, 8, 8, 3)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture
def photos(tmp_path):
    return write_all(
        tmp_path / "photos",
        dict(zip(["cat/1.png", "cat/2.png", "dog/1.png"], map(picture, IMAGES), strict=True)),
    )


def test_inspect_prints_shapes_counts_mean_and_std(run, photos):
    status, out, errors = run("inspect", photos)
    assert (status, errors) == (0, "")
    for fact in ("samples: 3", "UInt8 (3, 8, 8)", "cat: 2", "dog: 1"):
        assert fact in out
    for name, figures in (("mean", IMAGES.mean((0, 1, 2))), ("std", IMAGES.std((0, 1, 2)))):
        assert f"{name}: {', '.join(f'{figure / 255:.4f}' for figure in figures)}" in out


def test_convert_saves_what_load_gives(run, photos):
    write(photos / "dog/2.png", picture(noise(20, 9, 3)))
    status, out, errors = run("convert", photos, "saved", "--size", "4x6", "--classes", "dog,cat")
    assert (status, out, errors) == (0, "saved 4 samples of UInt8 (3, 4, 6) to saved\n", "")
    assert_holds(tt.load("saved"), *contents(tt.load(photos, size=(4, 6), classes=["dog", "cat"])))
    assert run("convert", "saved", "smaller", "--size", 2)[0] == 0
    assert (tt.load("smaller")[0][0].shape, tt.load("smaller").classes) == ((3, 2, 2), ("dog", "cat"))


def test_preview_shows_the_samples(run, tmp_path):
    colours = [(255, 0, 0), (0, 200, 0)]
    write_all(
        tmp_path / "flat",
        {f"{at}.png": picture(Image.new("RGB", (5, 5), colour)) for at, colour in enumerate(colours)},
    )
    assert run("preview", "flat", "-o", "out.png")[0] == 0
    assert set(colours) <= {
        tuple(pixel) for pixel in np.asarray(Image.open("out.png")).reshape(-1, 3).tolist()
    }


def test_looking_at_pictures_of_several_sizes_needs_no_option(run, photos):
    write(photos / "dog/2.png", picture(noise(20, 9, 3)))
    warning = "typedtensor: warning: the pictures differ in size; using --size 224\n"
    assert run("preview", photos, "-o", "out.png") == (0, "saved out.png\n", warning)
    status, out, errors = run("inspect", photos)
    assert (status, errors) == (0, warning)
    assert "UInt8 (3, 224, 224)" in out


def test_a_remedy_names_the_option_that_works(run, tmp_path):
    pytest.importorskip("pyarrow")
    write(tmp_path / "a.csv", "9,8,7,6,1\n")
    assert "pass --label-column 0 if it is the first, or --label-column -1" in run("inspect", "a.csv")[2]
    assert "UInt8 (1, 2, 2)" in run("inspect", "a.csv", "--label-column", "-1")[1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["inspect", "absent"], "absent: No such file or directory"),
        (["inspect", "pointer.gz"], "Git LFS pointer"),
        (["inspect", "photos", "--split", "test"], "no splits"),
        (["inspect", "photos", "--size", "99999999"], "size"),
        (["convert", "photos", "photos"], "not a saved dataset"),
        (["convert", "mixed", "out"], "pass --size to resize"),
        (["preview", "photos", "-o", "out.what"], "extension"),
        (["preview", "photos", "-o", "absent/out.png"], "No such file"),
        (["demo", "--data", "mixed/1.png"], "with one label each"),
    ],
)
def test_a_failure_is_one_line_and_leaves_nothing(run, photos, tmp_path, arguments, cause):
    write(tmp_path / "pointer.gz", "version https://git-lfs.github.com/spec/v1\n")
    write_all(tmp_path / "mixed", {"1.png": picture(noise(4, 4)), "2.png": picture(noise(5, 5))})
    before = sorted(tmp_path.rglob("*"))
    status, out, errors = run(*arguments)
    assert (status, out) == (1, "")
    assert re.fullmatch(f"typedtensor: error: .*{cause}.*\n", errors)
    assert sorted(tmp_path.rglob("*")) == before


def test_names_from_files_cannot_steer_the_terminal(run, photos):
    (photos / "dog").rename(photos / "\x1b[2Jdog")
    assert r"\x1b[2Jdog" in run("inspect", photos)[1]


def test_progress_shows_on_a_terminal_only(tmp_path):
    script = """
import sys, time, numpy as np, typedtensor as tt
tt.Dataset(np.zeros((600, 2))).map_batches(lambda x: time.sleep(0.2) or x).save(sys.argv[1])
"""
    command = [sys.executable, "-c", script, tmp_path]
    assert subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stderr == b""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(command, cwd=ROOT, check=True, stderr=terminal)
    os.write(terminal, b"end")
    assert b"saving:" in os.read(screen, 4096)
    for descriptor in (screen, terminal):
        os.close(descriptor)


def test_the_demo_learns_from_the_packaged_sample(tmp_path):
    command = [sys.executable, "-m", "typedtensor", "demo", "--epochs", "10", "-o", tmp_path / "demo.png"]
    out = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    assert float(re.search(r"test accuracy: ([\d.]+)%", out)[1]) > 75
    assert re.search(r"[\d,]+ augmented images per second", out)
    assert np.asarray(Image.open(tmp_path / "demo.png")).std() > 20


def test_the_demo_holds_out_test_images_where_there_is_one_split(run, tmp_path):
    labels = np.arange(100) % 2
    write_all(
        tmp_path / "data",
        mnist_files("t10k", noise(100, 6, 6) // 4 + np.uint8(150 * labels)[:, None, None], labels),
    )
    status, out, _ = run("demo", "--data", "data")
    assert status == 0
    assert "80 training and 20 test images" in out
    assert "test accuracy: 100.0%" in out


def test_the_perceptrons_gradients_are_torchs():
    torch = pytest.importorskip("torch")
    model, images, labels = Perceptron(12, 3), tt.randn((5, 12), seed=0), tt.tensor([0, 2, 1, 1, 0])
    w1, b1, w2, b2 = weights = [
        torch.tensor(weight.numpy(), requires_grad=True) for weight in vars(model.weights).values()
    ]
    torch.nn.functional.cross_entropy((images.torch() @ w1 + b1).relu() @ w2 + b2, labels.torch()).backward()
    for ours, theirs in zip(vars(model.gradients(images, labels)).values(), weights, strict=True):
        np.testing.assert_allclose(ours.numpy(), theirs.grad, atol=1e-6)
