# cython: language_level=3, auto_pickle=False
"""The part of Tensor that every operation passes through, compiled so that it costs little."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

cnp.import_array()


cdef inline Storage store(type cls, object value):
    cdef Storage result = Storage.__new__(cls)
    # NumPy gives scalars for results without axes.
    result._array = value if cnp.PyArray_Check(value) else cnp.PyArray_FROM_O(value)
    return result


cdef class Storage:
    @classmethod
    def _wrap(cls, value):
        return store(<type>cls, value)

    def _apply(self, operation, other):
        """Call `operation.function` at once if the operands need no conversion, else `operation`."""
        cdef int number = cnp.PyArray_TYPE(self._array) if self._array is not None else -1
        cdef bint plain
        if isinstance(other, Storage):
            other = (<Storage>other)._array
            plain = other is not None and cnp.PyArray_TYPE(<cnp.ndarray>other) == number
        else:
            plain = type(other) is int or (type(other) is float and cnp.PyTypeNum_ISFLOAT(number))
            plain = plain and number != cnp.NPY_BOOL and operation.takes_scalars
        if plain and 0 <= number < 32 and (<long>operation.plain_types >> number) & 1:
            try:
                return store(type(self), operation.function(self._array, other))
            except (ValueError, OverflowError):
                pass  # The general path fails too, and explains why.
        result = operation(self._array, other)
        return result if result is NotImplemented else store(type(self), result)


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
