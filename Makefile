# Every target sets up what it needs, in .venv. Only Python 3.11 to 3.13 has to be there.

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check
TOO_OLD := Whybench needs Python 3.11 or later. Name one, as in: make run PYTHON=python3.12
APP_READY := .venv/.app-ready
TOOLS_READY := .venv/.tools-ready

.PHONY: run tools kernels test lint format examples catalogs screenshots pins agreement bench

run: $(APP_READY)
	$(BIN)/whybench $(ARGS)

tools: $(TOOLS_READY)

kernels: $(APP_READY)
	$(BIN)/python -m explainers.cli.warmup

# The kernels are compiled first, or each process of the tests would compile them for itself.
test: tools kernels
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(TOOLS_READY)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(TOOLS_READY)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

examples: $(APP_READY)
	$(BIN)/python -m data.make_examples

catalogs: $(APP_READY)
	$(BIN)/python -m scripts.update_catalogs

screenshots: $(TOOLS_READY)
	$(BIN)/python -m scripts.take_screenshots

# The peers get an environment of their own, with our pins whatever they ask for.
# ARGS names the benchmarks to run.
bench: $(TOOLS_READY)
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/bench
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv/bench -r requirements.txt \
		--overrides requirements.txt -r benchmarks/requirements.txt playwright psutil --editable .
	.venv/bench/bin/python -m benchmarks $(ARGS)

# Resolve the pins again, each Python getting the newest set that it supports. The app's pins
# are overrides for the tools, or imbalanced-learn's declared cap would hold scikit-learn back.
COMPILE = $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--fork-strategy requires-python --custom-compile-command "make pins" $(ARGS)
PEERS := explainers/analysis/crosscheck
pins: $(TOOLS_READY)
	$(COMPILE) --upgrade pyproject.toml --extra catboost --extra lightgbm --extra onnx \
		-o requirements.txt
	$(COMPILE) --upgrade pyproject.toml --all-extras --group dev --overrides requirements.txt \
		--excludes requirements-torch.txt -o requirements-dev.txt
	$(COMPILE) --no-universal $(PEERS)/requirements.in --excludes $(PEERS)/without.txt \
		--only-binary :all: -o $(PEERS)/requirements.txt

# Measure which releases of the model libraries agree. ARGS names the libraries.
agreement: $(TOOLS_READY)
	$(BIN)/python -m scripts.measure_agreement .venv/agreement $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("$(TOO_OLD)")'
	$(PYTHON) -m venv .venv

$(APP_READY): pyproject.toml requirements.txt | $(BIN)/pip
	$(INSTALL) -r requirements.txt --editable .
	@touch $@

$(TOOLS_READY): requirements-dev.txt requirements-torch.txt $(APP_READY)
	$(INSTALL) --no-deps -r requirements-dev.txt
	$(INSTALL) -r requirements-torch.txt
	@touch $@
