# cython: language_level=3, auto_pickle=False, autotestdict=False
"""The part of Tensor that every operation passes through, compiled so that it costs little."""

cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

cnp.import_array()


cdef object FLOAT32 = cnp.PyArray_DescrFromType(cnp.NPY_FLOAT32)
cdef tuple NO_ARGUMENTS = ()
cdef type tensor_class = Storage


cdef class Storage:
    """Holds the array."""


def set_tensor_class(type cls not None):
    """Tensor is written in Python, above this module, so it cannot be imported here."""
    global tensor_class
    if not issubclass(cls, Storage):
        raise TypeError("the class must derive from Storage")
    tensor_class = cls


cpdef Storage wrap(value):
    """A tensor of an array that is known to have a supported dtype and native byte order."""
    # NumPy gives scalars for results without axes.
    array = value if cnp.PyArray_Check(value) else cnp.PyArray_FROM_O(value)
    # Storage.__new__, without its lookups.
    result = <Storage>(<PyTypeObject *>Storage).tp_new(tensor_class, <PyObject *>NO_ARGUMENTS, NULL)
    result._array = <cnp.ndarray>array
    return result


cdef inline bint among(unsigned long types, cnp.ndarray array) noexcept:
    return array is not None and cnp.PyArray_TYPE(array) < 32 and (types >> cnp.PyArray_TYPE(array)) & 1


def arrays_alike(tensors):
    """The arrays of a list or tuple of tensors that share a dtype. None for anything else."""
    if type(tensors) is not list and type(tensors) is not tuple:
        return None
    cdef list arrays = []
    for tensor in tensors:
        array = (<Storage>tensor)._array if isinstance(tensor, Storage) else None
        if array is None or (arrays and cnp.PyArray_TYPE(array) != cnp.PyArray_TYPE(arrays[0])):
            return None
        arrays.append(array)
    return arrays


cdef class Shortcut:
    """Calls a NumPy function at once where the operands need no conversion, and otherwise `self(...)`.

    Each `*_types` has a bit for a NumPy type number: those on which the function gives the right dtype, those
    on which it must be asked for float32, and those that may meet a Python int or float.
    """

    cdef readonly object function
    cdef unsigned long plain_types, float32_types, int_types, float_types

    def __init__(self, function, plain_types, float32_types, int_types, float_types):
        self.function = function
        self.plain_types, self.float32_types = plain_types, float32_types
        self.int_types, self.float_types = int_types, float_types

    cdef object partner(self, cnp.ndarray array, object other):
        """`other` as NumPy may take it beside `array`, or None."""
        if isinstance(other, Storage):
            values = (<Storage>other)._array
            if array is not None and values is not None and cnp.PyArray_TYPE(values) == cnp.PyArray_TYPE(array):
                return values
        elif type(other) is int:
            return other if among(self.int_types, array) else None
        elif isinstance(other, float) or isinstance(other, cnp.floating):
            return float(other) if among(self.float_types, array) else None
        return None

    cdef object combine(self, left, right, Storage tensor, bint is_right):
        partner = self.partner(tensor._array, left if is_right else right)
        if partner is not None:
            first, second = (partner, tensor._array) if is_right else (tensor._array, partner)
            try:
                if among(self.plain_types, tensor._array):
                    return wrap(self.function(first, second))
                if among(self.float32_types, tensor._array):
                    return wrap(self.function(first, second, dtype=FLOAT32))
            except (ValueError, OverflowError):
                pass  # The general path fails too, and explains why.
        result = self(left, right)
        return result if result is NotImplemented else wrap(result)

    def binary(self, left, right):
        if isinstance(left, Storage):
            return self.combine(left, right, <Storage>left, False)
        if isinstance(right, Storage):
            return self.combine(left, right, <Storage>right, True)
        return wrap(self(left, right))

    def unary(self, operand):
        array = (<Storage>operand)._array if isinstance(operand, Storage) else None
        if among(self.plain_types, array):
            return wrap(self.function(array))
        if among(self.float32_types, array):
            return wrap(self.function(array, dtype=FLOAT32))
        return wrap(self(operand))

    def in_place(self, Storage tensor not None, other):
        partner = self.partner(tensor._array, other)
        if partner is not None and among(self.plain_types, tensor._array):
            try:
                self.function(tensor._array, partner, tensor._array)
                return tensor
            except (ValueError, OverflowError):
                pass
        self.update(tensor._array, other)
        return tensor


# The leading fields of dlpack.h's DLTensor and DLManagedTensorVersioned.
cdef struct Exported:
    void *data
    int32_t device_type, device_id, ndim
    uint8_t type_code

cdef struct VersionedExport:
    uint32_t major, minor
    void *context
    void *deleter
    uint64_t flags
    Exported tensor

cdef enum:
    DLPACK_BFLOAT = 4


def mark_bfloat16(capsule):
    """Relabel a fresh DLPack export of uint16, since NumPy cannot export bfloat16."""
    cdef Exported *tensor
    if PyCapsule_IsValid(capsule, "dltensor_versioned"):
        tensor = &(<VersionedExport *>PyCapsule_GetPointer(capsule, "dltensor_versioned")).tensor
    else:
        tensor = <Exported *>PyCapsule_GetPointer(capsule, "dltensor")
    tensor.type_code = DLPACK_BFLOAT
    return capsule
