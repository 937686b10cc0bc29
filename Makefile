# Needs only Python 3.11 or later and Rust. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
export VIRTUAL_ENV := $(CURDIR)/.venv
export PYO3_PYTHON := $(VIRTUAL_ENV)/bin/python

.PHONY: build demo test lint fuzz speed reading accuracy paths assoc papers scale peers

build: .venv/dev
	$(BIN)/maturin develop --release --quiet >/dev/null

demo: build
	$(BIN)/raresieve demo

test: build
	cargo test --release --locked --quiet
	$(BIN)/pytest -q

lint: build
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest raresieve._core
	$(BIN)/lint-imports
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings

# Link-time optimisation would hide the coverage of the core.
fuzz:
	CARGO_PROFILE_RELEASE_LTO=false \
	cargo fuzz run --sanitizer none --debug-assertions decoders $(ARGS) -- -timeout=10 -max_len=8192

paths: peers

peers:
	test -d benches/work/peers || $(PYTHON) -m venv benches/work/peers
	benches/work/peers/bin/pip install --quiet adelie skglm cvxpy

speed reading accuracy paths assoc papers scale: build .venv/bench
	$(BIN)/python -m compileall -q python
	$(BIN)/python -m benches.$@ $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet 'pip>=25.1'

.venv/dev .venv/bench: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --group $(@F)
	touch $@
