"""The plugin's error code, and the full names by which mypy knows the library."""

from mypy.errorcodes import ErrorCode

SHAPE = ErrorCode("shape", "Check the shapes and dtypes of tensors", "typedtensor")

TENSOR_MODULE = "typedtensor.core.tensor"
TENSOR = f"{TENSOR_MODULE}.Tensor"
MARKER = "_Shape"
DTYPES = "typedtensor.core.dtypes"
ADD = "typedtensor.core.annotations.Add"
MUL = "typedtensor.core.annotations.Mul"
ARITHMETIC = {"typedtensor.core.dimensions.Add": ADD, "typedtensor.core.dimensions.Mul": MUL}
BATCH_SIZE = "typedtensor.core.annotations.BatchSize"
DATASET = "typedtensor.data.dataset.Dataset"
