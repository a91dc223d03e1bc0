# Everything happens in .venv, which the first command creates.
PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find csrc stubs typedtensor -name '*.[ch]' -o -name '*.pyx' -o -name '*.px[di]' -o -path 'stubs/*.pyi')

.PHONY: install demo test test-long lint bench

install: .venv/built

demo: install
	$(BIN)/typedtensor demo

# A file's tests share their builds. In order, the slowest files start early enough.
test: .venv/with-test
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-long: .venv/with-test .venv/with-fuzz
	$(BIN)/python -m pytest -m long
	$(BIN)/python -m tests.fuzz.run --seconds 300

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest typedtensor._native
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(shell find csrc tests -name '*.[ch]')

bench: install
	$(BIN)/python -m benchmarks.reference

# mypy cannot follow an editable install's import hook, so the checkout goes on the path as well.
.venv/built: pyproject.toml setup.py $(NATIVE)
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
	$(BIN)/pip install --quiet --editable .
	pwd > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/typedtensor-checkout.pth"
	touch $@

.venv/with-%: .venv/built
	$(BIN)/pip install --quiet --group $*
	touch $@
