# cython: language_level=3, auto_pickle=False, autotestdict=False
"""The quick path of a guarded call: it accepts what plainly fits, and leaves all else to Python.

Sizes are bound on the C stack, so calls share nothing.
"""

cimport numpy as cnp

from typedtensor._native.tensor cimport Storage

cnp.import_array()

cdef enum:
    SLOTS = 32
    MAX_AXES = 64
    UNBOUND = -1

MAX_SLOTS = SLOTS


cdef class Pattern:
    """Accepts anything."""

    cdef bint fits(self, object value, Py_ssize_t *slots) noexcept:
        return True


cdef inline bint bind(Py_ssize_t *slot, Py_ssize_t size) noexcept:
    if slot[0] == UNBOUND:
        slot[0] = size
    return slot[0] == size


cdef class TensorPattern(Pattern):
    """In `dtype` and `sizes`, n >= 0 is that type number or size, -1 is any, and -2 - k is slot k.

    `rest` is where a `...` stands among the sizes, or -1.
    """

    cdef Py_ssize_t dtype, rest, count
    cdef Py_ssize_t sizes[MAX_AXES]

    def __cinit__(self, Py_ssize_t dtype, sizes, Py_ssize_t rest):
        sizes = list(sizes)
        if len(sizes) > MAX_AXES or rest > len(sizes) or min(sizes + [dtype]) < -1 - SLOTS:
            raise ValueError("the pattern is too large")
        self.dtype, self.rest, self.count = dtype, rest, len(sizes)
        for axis, size in enumerate(sizes):
            self.sizes[axis] = size

    cdef bint fits(self, object value, Py_ssize_t *slots) noexcept:
        if not isinstance(value, Storage) or (<Storage>value)._array is None:
            return False
        cdef cnp.ndarray array = (<Storage>value)._array
        cdef Py_ssize_t axis, extra = cnp.PyArray_NDIM(array) - self.count
        if extra < 0 or (extra and self.rest < 0) or not agrees(self.dtype, cnp.PyArray_TYPE(array), slots):
            return False
        for axis in range(self.count):
            if not agrees(self.sizes[axis], cnp.PyArray_DIM(array, axis + extra * (axis >= self.rest)), slots):
                return False
        return True


cdef inline bint agrees(Py_ssize_t wanted, Py_ssize_t actual, Py_ssize_t *slots) noexcept:
    return wanted == actual or wanted == -1 or (wanted < -1 and bind(&slots[-2 - wanted], actual))


cdef class OptionalPattern(Pattern):
    cdef Pattern item

    def __cinit__(self, Pattern item not None):
        self.item = item

    cdef bint fits(self, object value, Py_ssize_t *slots) noexcept:
        return value is None or self.item.fits(value, slots)


cdef class TuplePattern(Pattern):
    cdef tuple items

    def __cinit__(self, items):
        self.items = tuple([<Pattern?>item for item in items])

    cdef bint fits(self, object value, Py_ssize_t *slots) noexcept:
        if not isinstance(value, tuple) or len(<tuple>value) != len(self.items):
            return False
        cdef Py_ssize_t i
        for i in range(len(self.items)):
            if not (<Pattern>self.items[i]).fits((<tuple>value)[i], slots):
                return False
        return True


cdef class Parameter:
    """`position` is -1 for a keyword-only parameter, and `name` None for a positional-only one."""

    cdef Py_ssize_t position
    cdef object name, default
    cdef Pattern pattern

    def __cinit__(self, Py_ssize_t position, name, default, Pattern pattern not None):
        self.position, self.name, self.default, self.pattern = position, name, default, pattern


cdef class QuickCall:
    """Calls `function`. `careful(args, kwargs)` takes over a call whose arguments are not accepted,
    and `recheck(args, kwargs, result)` one whose result is not.
    """

    cdef object function, careful, recheck
    cdef tuple parameters
    cdef Pattern result

    def __cinit__(self, function, parameters, Pattern result not None, careful, recheck):
        self.function, self.result, self.careful, self.recheck = function, result, careful, recheck
        self.parameters = tuple([<Parameter?>parameter for parameter in parameters])

    def call(self, tuple args not None, dict kwargs not None):
        cdef Py_ssize_t slots[SLOTS]
        cdef Py_ssize_t i
        cdef Parameter parameter
        for i in range(SLOTS):
            slots[i] = UNBOUND
        for parameter in self.parameters:
            if 0 <= parameter.position < len(args):
                value = args[parameter.position]
            else:
                value = kwargs.get(parameter.name, parameter.default)
            if not parameter.pattern.fits(value, slots):
                return self.careful(args, kwargs)
        result = self.function(*args, **kwargs)
        if not self.result.fits(result, slots):
            self.recheck(args, kwargs, result)
        return result
