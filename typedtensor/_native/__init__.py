"""The boundary to C: checks memory safety, releases the GIL and calls the kernels."""
