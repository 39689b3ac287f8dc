PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
COMPILE := $(UV) pip compile --quiet --generate-hashes --no-header --no-annotate

.PHONY: install demo test soak bench lint contracts lock

install: .venv/installed

.venv/installed: requirements/uv.txt requirements/dev.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --require-hashes -r requirements/uv.txt
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --require-hashes -r requirements/dev.txt
	$(UV) pip install --quiet --python $(BIN)/python --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q layers functions infra
	touch $@

demo: install
	$(BIN)/towline demo

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

# 10,000 seeded histories, then the real local stack and five ships under random kills.
soak: install
	$(BIN)/python -m tests.simulation 0 10000
	$(BIN)/python -m tests.simulation.kills

# The product beside its baselines. It exits 1 where a target is missed, and is no part of `make test`.
bench: install
	$(BIN)/python -m tests.benchmarks

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Writes contracts/ and events/ from the models and routes. A test fails when they have drifted.
contracts: install
	$(BIN)/python -m towline_infra.contracts .

# Pins every dependency with its hashes: all of them for development, and those of the Lambda layer.
lock:
	$(COMPILE) pyproject.toml --universal --python-version 3.11 --all-extras --group dev -o requirements/dev.txt
	echo uv | $(COMPILE) - --universal -c requirements/dev.txt -o requirements/uv.txt
	$(COMPILE) pyproject.toml --python-version 3.13 --python-platform aarch64-manylinux_2_34 --extra aws \
		-c requirements/dev.txt -o infra/towline_infra/layer-requirements.txt
