# Each target first sets up what it needs in .venv.
#
#   make demo        a small corpus of real speech, in outputs/piper
#   make test        the tests; ARGS='tests/text -k dates' picks some
#   make lint        ruff and mypy
#   make references  adds torch and the libraries that some tests compare with
#
# To test on an NVIDIA GPU, delete .venv and add BACKEND=cuda13 (or cuda12).

BACKEND ?= cpu
ARGS ?= -n auto --maxprocesses 4 --dist loadfile
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import tomllib' 2>/dev/null && echo $$python && break; done)

VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --quiet
TORCH := torch==2.13.0
# Installed without their own requirements, which would downgrade MLX, NumPy and torch.
REFERENCES := hyperpyyaml==1.2.3 moshi==0.2.13 moshi-mlx==0.3.0 speechbrain==1.1.2 sphn==0.2.1

.PHONY: demo test lint references
.NOTPARALLEL:

demo: $(VENV)/.demo
	$(BIN)/maya-batch run jobs/piper.toml
	$(BIN)/maya-batch report outputs/piper

test: $(VENV)/.test $(VENV)/.references-if-small
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

references: $(VENV)/.references

$(BIN)/pip:
	$(or $(PYTHON),$(error Python 3.11 or later is needed. Name it with PYTHON=PATH)) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(BIN)/pip
	$(INSTALL) -e '.[$(BACKEND),piper]'
	@touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/pip
	$(INSTALL) -e '.[$(BACKEND),piper,dask,kyutai,test]'
	@touch $@ $(VENV)/.demo

$(VENV)/.references: $(VENV)/.test Makefile
	$(INSTALL) $(TORCH) -e '.[$(BACKEND),asr,mlx-audio,test-torch]'
	$(INSTALL) --no-deps $(REFERENCES)
	@touch $@

# Linux's usual torch brings several GB of CUDA, so `make test` takes only a build without it.
$(VENV)/.references-if-small: $(VENV)/.test Makefile
	@if [ "$$(uname)" = Darwin ] || $(INSTALL) --dry-run --no-deps $(TORCH)+cpu 2>/dev/null; \
	then $(MAKE) --no-print-directory references; \
	else echo "pip has no CPU build of torch: tests that need torch skip until 'make references'."; fi
	@touch $@
