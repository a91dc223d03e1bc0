"""Builds the compiled modules, and puts their stubs beside them."""

import os
import shutil
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

# Contraction would let each target fuse different operations, and so give different bytes.
C_FLAGS = ["-O3", "-g0", "-std=gnu11", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden"]


def files(pattern: str) -> list[str]:
    return sorted(path.as_posix() for path in Path().glob(pattern))


def extension(source: str) -> Extension:
    """One module for each .pyx file. The engine also holds all of the C."""
    is_engine = Path(source).stem == "engine"
    return Extension(
        source.removesuffix(".pyx").replace("/", "."),
        [source, *(files("csrc/**/*.c") if is_engine else [])],
        depends=files("csrc/**/*.h") if is_engine else [],
        include_dirs=["csrc", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        extra_compile_args=C_FLAGS,
    )


def copy_stubs(root: str) -> None:
    shutil.copytree("stubs", root, dirs_exist_ok=True)


class BuildPython(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            copy_stubs(self.build_lib)


class BuildExtensions(build_ext):
    """Always builds in place too, since Python started in the checkout imports the checkout."""

    def run(self) -> None:
        super().run()
        if not self.inplace:
            self.copy_extensions_to_source()
        copy_stubs(os.curdir)


setup(
    ext_modules=cythonize([extension(source) for source in files("typedtensor/**/*.pyx")], build_dir="build"),
    cmdclass={"build_py": BuildPython, "build_ext": BuildExtensions},
)
