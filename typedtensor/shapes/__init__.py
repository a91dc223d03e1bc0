"""The rules of shapes and dtypes. mypy applies them to symbols, and the run time to numbers."""
