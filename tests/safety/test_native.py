"""The C, built with sanitizers and for other processors, against this machine's scalar results."""

import platform
import re
import shlex
import shutil
import sys

import numpy as np
import pytest

import typedtensor as tt
from tests.safety import cases
from tests.safety.processes import ROOT, execute, on_linux, python, require
from tests.safety.replay import CROSS_COMPILER, FLAGS, OTHER_MACHINE, SOURCES, WARNINGS, Recording, build

TARGETS = set(tt.kernel_info().supported)
# QEMU has no AVX-512.
OTHER_TARGETS = {"scalar", "neon" if OTHER_MACHINE == "aarch64" else "avx2"}
EMULATOR = [f"qemu-{OTHER_MACHINE}", "-cpu", "cortex-a72" if OTHER_MACHINE == "aarch64" else "Haswell"]
FREE_INLINING = "-DTT_INLINE=static inline"
SANITIZERS = ["-g1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    return lambda chosen: Recording(tmp_path_factory.mktemp("cases") / "cases", chosen)


@pytest.fixture(scope="module")
def quick(record):
    return record(cases.quick_cases())


@pytest.fixture(scope="module")
def long(record):
    recording = record(cases.long_cases())
    yield recording
    recording.path.unlink()


@pytest.fixture(scope="module")
def threaded(record):
    return record(cases.threaded_cases(6))


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    return build(tmp_path_factory.mktemp("sanitized"), "gcc", "-Og", FREE_INLINING, *SANITIZERS)


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    require(EMULATOR[0])
    return *EMULATOR, build(tmp_path_factory.mktemp("emulated"), CROSS_COMPILER, "-O3", "-static")


def names_in(operations):
    for operation in operations:
        yield operation.name
        yield from names_in(operation.children)


def test_the_cases_use_every_native_step():
    source = "".join(path.read_text() for path in ROOT.glob("csrc/steps/*.c"))
    recipes = [recipe for case in cases.mixed_cases(range(400)) for recipe in case.recipes if recipe]
    used = {name for recipe in recipes for name in names_in(recipe.operations)}
    assert used == set(re.findall(r'\{"(\w+)",', source))


def test_no_sanitizer_is_switched_off_anywhere():
    exempt = [path for path in ROOT.glob("csrc/**/*.[ch]") if "sanitiz" in path.read_text().lower()]
    assert exempt == []


def test_addresses_and_undefined_behaviour(sanitized, quick, threaded):
    assert quick.replay(sanitized) == threaded.replay(sanitized) == TARGETS


def test_the_replay_notices_a_wrong_byte(sanitized, record):
    case = cases.matrix_case(0)
    (result,) = case.expected()
    result.view(np.uint8).flat[-1] ^= 1
    case.expected = lambda: [result]
    with pytest.raises(AssertionError, match=r"(?s)matrix 0.*row 2, element \d+ is"):
        record([case]).replay(sanitized)


def test_the_replay_notices_a_read_past_the_end(sanitized, record):
    rows = np.zeros((1, 40), np.uint8)
    case = cases.Case("overrun", [rows], [None], (0, 1, 1, 1))
    recording = record([case])
    # The file now claims that the same 40 bytes hold rows of 41.
    words = np.fromfile(recording.path, np.int64)
    words[np.flatnonzero(words == 40)[2:]] = 41
    words.tofile(recording.path)
    with pytest.raises(AssertionError, match="SEGV"):
        recording.replay(sanitized)


def test_the_queue_has_no_races(tmp_path, threaded):
    program = build(tmp_path, "gcc", "-Og", FREE_INLINING, "-g1", "-fsanitize=thread")
    best = tt.kernel_info().supported[0]
    assert threaded.replay(program, consumers=2, only=best) == {best}


def test_the_other_architecture_gives_the_same_bytes(emulated, quick):
    assert quick.replay(*emulated) == OTHER_TARGETS


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_clang_has_no_warnings(machine):
    require("clang", f"{machine}-linux-gnu-gcc")
    assert (
        execute("clang", f"--target={machine}-linux-gnu", *FLAGS, *WARNINGS, "-fsyntax-only", *SOURCES) == []
    )


@on_linux
@pytest.mark.parametrize("chosen", ["quick_cases", pytest.param("long_cases", marks=pytest.mark.long)])
def test_the_module_stays_between_guard_pages(chosen):
    lines = python(f"from tests.safety import cases, guard_pages; guard_pages.check(cases.{chosen}())")
    assert {line.partition(":")[0] for line in lines} == TARGETS


@on_linux
def test_statistics_stay_between_guard_pages():
    lines = python("from tests.safety import guard_pages; guard_pages.check_moments()")
    assert {line.partition(":")[0] for line in lines} == TARGETS


@on_linux
@pytest.mark.parametrize(("is_at_end", "offset"), [(False, -1), (True, 10)])
def test_guard_pages_touch_the_array(is_at_end, offset):
    with pytest.raises(AssertionError, match="Segmentation fault"):
        python(f"""
            import ctypes, resource
            from tests.safety.guard_pages import guarded_empty
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            array = guarded_empty((10,), np.uint8, {is_at_end})
            ctypes.string_at(array.ctypes.data + {offset}, 1)
        """)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 Python")
@pytest.mark.parametrize(
    ("processor", "targets"),
    [
        ("Nehalem", ("scalar",)),
        # A system that does not save the AVX registers, and a processor with AVX but not AVX2.
        pytest.param("Haswell,-xsave", ("scalar",), marks=pytest.mark.long),
        pytest.param("SandyBridge", ("scalar",), marks=pytest.mark.long),
        pytest.param("Haswell", ("avx2", "scalar"), marks=pytest.mark.long),
    ],
)
def test_older_processors_import_and_give_the_same_bytes(processor, targets):
    require("qemu-x86_64")
    code = """
        import zlib
        images = (np.arange(8 * 3 * 20 * 20) % 251).astype(np.uint8).reshape(8, 3, 20, 20)
        steps = tt.Dataset.from_images(images).augment(tt.RandAugment(6), tt.GaussianNoise()).resize(13)
        batch = steps.normalize(0.5, 0.2, tt.Half).batches(8, shuffle=True, seed=0)[0]
        print(tt.kernel_info().supported, zlib.crc32(batch.inputs.numpy()), sep="\\n")
    """
    # An inherited choice of kernels, ours or those of NumPy's BLAS, may be one that this processor lacks.
    there = python(code, "qemu-x86_64", "-cpu", processor, TYPEDTENSOR_ISA="", OPENBLAS_CORETYPE="Nehalem")
    assert there == [str(targets), python(code)[1]]


@pytest.mark.long
@pytest.mark.parametrize(
    "build_with",
    [
        ("gcc", "-O3"),
        ("clang", "-O3"),
        *((name, "-O2", FREE_INLINING, *SANITIZERS) for name in ("gcc", "clang")),
    ],
    ids=["gcc", "clang", "gcc-sanitized", "clang-sanitized"],
)
def test_each_compiler_gives_the_same_bytes(build_with, tmp_path, quick, long):
    program = build(tmp_path, *build_with)
    assert quick.replay(program) == long.replay(program) == TARGETS


@pytest.mark.long
def test_the_other_architecture_gives_the_same_bytes_at_length(emulated, long, threaded):
    assert long.replay(*emulated) == threaded.replay(*emulated) == OTHER_TARGETS


@pytest.mark.long
def test_clang_gives_the_same_bytes_on_the_other_architecture(tmp_path, quick):
    require(EMULATOR[0], CROSS_COMPILER)
    program = build(tmp_path, "clang", f"--target={OTHER_MACHINE}-linux-gnu", "-O3", "-static")
    assert quick.replay(*EMULATOR, program) == OTHER_TARGETS


@pytest.mark.long
def test_the_queue_has_no_races_at_length(tmp_path, record):
    program = build(tmp_path, "clang", "-O2", FREE_INLINING, "-g1", "-fsanitize=thread")
    assert record(cases.threaded_cases(45)).replay(program, consumers=3) == TARGETS


@pytest.mark.long
def test_the_public_functions_in_a_sanitized_module(tmp_path):
    """This covers the Cython too, and the lifetimes of what it lends to the threads."""
    require("gcc")
    copy = tmp_path / "copy"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "*.so"))
    flags = " ".join(["-fno-wrapv", shlex.quote(FREE_INLINING), *SANITIZERS])
    execute(sys.executable, "setup.py", "build_ext", "--inplace", cwd=copy, CC="gcc", CFLAGS=flags)
    (runtime,) = execute("gcc", "-print-file-name=libasan.so")
    modules = list(copy.glob("typedtensor/**/*.so"))
    assert {b"__asan_report" in module.read_bytes() for module in modules} == {True}
    tests = [f"tests/safety/test_{name}.py" for name in ("arrays", "values", "threads")]
    tests += [f"tests/core/test_{name}.py" for name in ("arithmetic", "guards", "tensor")]
    tests += ["tests/transforms/test_collation.py", "-k", "not torch and not jax"]
    # Python keeps much of its own memory until the process ends. The soak is what looks for leaks.
    variables = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}
    lines = execute(
        sys.executable, "-m", "pytest", "-qs", *tests, cwd=copy, PYTHONPATH=str(copy), **variables
    )
    assert " passed" in lines[-1]
