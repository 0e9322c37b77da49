PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo install test test-nodes lint bench tools

demo: install
	@$(BIN)/podfit demo

install: $(VENV)/.installed

test: lint tools
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

# Needs root. It boots real kubelets in QEMU guests, and runs the image on them.
test-nodes: $(VENV)/.installed-dev
	@sh tests/tools.sh kubelet kube-proxy
	$(BIN)/python -m tests.nodes $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	@# radon ranks a function D from 21 branches on, and itself never fails.
	found=$$($(BIN)/radon cc -s --min D certs policies webhook) && echo "$$found" && [ -z "$$found" ]

bench: $(VENV)/.installed-dev
	@sh tests/tools.sh kyverno opa wrk
	$(BIN)/python -m tests.bench $(ARGS)

tools:
	@sh tests/tools.sh

$(VENV)/.installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.txt --editable .
	@touch $@

$(VENV)/.installed-dev: requirements-dev.txt $(VENV)/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt
	@touch $@
