# Which instruction set the kernels use.

cdef const tt_kernels *kernels


def supported_targets():
    """The targets that this processor runs, best first."""
    names = []
    while tt_supported_kernels(len(names)):
        names.append(tt_supported_kernels(len(names)).name.decode())
    return tuple(names)


def current_target():
    return kernels.name.decode()


def select_target(name):
    """Makes batches that start from now on use the named target."""
    global kernels
    supported = supported_targets()
    if name not in supported:
        raise ValueError(
            f"TYPEDTENSOR_ISA is {name!r}, but this processor runs only {', '.join(supported)}; "
            "set it to one of those, or unset it"
        )
    kernels = tt_supported_kernels(supported.index(name))


select_target(os.environ.get("TYPEDTENSOR_ISA", "").strip().lower() or supported_targets()[0])
