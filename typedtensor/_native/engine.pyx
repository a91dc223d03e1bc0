# cython: language_level=3, auto_pickle=False, autotestdict=False
"""Runs programs of steps over arrays. It is one module, in parts, so that the C is linked once."""

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, isfinite
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport free
from libc.string cimport memset
from posix.resource cimport RUSAGE_SELF, getrusage, rusage

from typedtensor._native.csrc cimport *
from typedtensor._native.tensor cimport Storage, wrap

import math
import os
import sys

import numpy as np

from typedtensor.shapes.errors import DataError

cnp.import_array()

FIRST_STREAM = TT_FIRST_STEP_STREAM
MAX_LANES = TT_MAX_LANES
MAX_SIDE = TT_MAX_SIDE

include "targets.pxi"
include "arrays.pxi"
include "pool.pxi"
include "matrices.pxi"
include "order.pxi"
include "program.pxi"
include "items.pxi"
include "pipeline.pxi"
include "stream.pxi"
include "function.pxi"
include "sampling.pxi"
include "moments.pxi"
