cimport numpy as cnp


cdef class Storage:
    cdef readonly cnp.ndarray _array


cpdef Storage wrap(value)
