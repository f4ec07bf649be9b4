# Each target makes the environment first, if it is missing or out of date.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
EXAMPLE ?= stencil

.PHONY: run test test-slow test-deployment test-install lint benchmark gpu-check gpu-kit screenshot lock has-python has-test-tools

# Idle threads of NumPy's BLAS spin, and take the core of the other test process.
test test-slow test-deployment: export OPENBLAS_NUM_THREADS = 1

run: $(VENV)/.run
	@case "$(abspath $(VENV))" in *" "*) echo "Intel's CPU runtime does not work from a path with a space. Move this folder, or set VENV.";; esac
	@$(BIN)/halfweave serve --example $(EXAMPLE) $(ARGS)

test: has-test-tools $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow and not install and not deployment" $(ARGS)

test-slow: has-test-tools $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist loadfile -m "slow and not install and not deployment" $(ARGS)

test-deployment: $(VENV)/.dev
	@tests/system-packages.sh --deployment
	$(BIN)/pytest -n 2 --dist loadfile -m deployment $(ARGS)

test-install: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist worksteal -m install $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict halfweave app workers
	$(BIN)/mypy --strict benchmarks
	$(BIN)/lint-imports
	data=$$(mktemp -d) && trap 'rm -r "$$data"' EXIT && export HALFWEAVE_DATA=$$data && \
		$(BIN)/alembic upgrade head && $(BIN)/alembic check

benchmark: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ARGS)

gpu-check: $(VENV)/.dev
	$(BIN)/python -m benchmarks.gpu.check $(DEVICE) $(ARGS)

gpu-kit: $(VENV)/.dev
	$(BIN)/python -m benchmarks.gpu.kit $(ARGS)

screenshot: has-test-tools $(VENV)/.dev
	$(BIN)/python -m docs.screenshot

lock: $(VENV)/.dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --no-header --no-annotate \
		--quiet --output-file requirements.lock $(ARGS)

$(BIN)/pip: | has-python
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing Halfweave, a CPU runtime and NVIDIA's compiler into $(VENV). The first time takes a few minutes."
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable ".[cpu,cuda]"
	@touch $@

$(VENV)/.dev: pyproject.toml requirements.lock | $(BIN)/pip
	@echo "Installing Halfweave, a CPU runtime, NVIDIA's compiler and the test tools into $(VENV). The first time takes a few minutes."
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable ".[cpu,cuda,dev]"
	@touch $@ $(VENV)/.run

has-python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
		{ echo "Python 3.11 or later is missing: install the system package python3, or set PYTHON."; exit 1; }
	@test -x $(BIN)/pip || $(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		{ echo "Install the system package python3-venv."; exit 1; }

has-test-tools:
	@tests/system-packages.sh
