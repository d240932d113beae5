PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
# `auto` takes PyTorch's own build for this machine, with CUDA only for a GPU. `pypi` takes PyPI's.
TORCH ?= auto
BIN := $(VENV)/bin
# Some base images set this, and every process would then compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-servers test-console test-programs models lint check-install docs weights lock

run: $(VENV)/serving
	@TRIVIUM_LOG__FORMAT=text $(BIN)/trivium serve examples/corpus --port $(PORT) \
		--ask "How long is the warranty on the frame and fork?" \
		--ask "Which customer was using the bike whose steering went slack in January?" \
		--ask "What is Maren Pellowick's salary?"

test: $(VENV)/installed
	$(BIN)/pytest --numprocesses 2 --dist worksteal

test-servers: $(VENV)/installed
	.ci/install-servers
	.ci/install-browser
	$(BIN)/pytest -m servers

test-console: $(VENV)/installed
	.ci/install-browser
	$(BIN)/pytest -m browser

# One after the other, since both may need apt's lock.
test-programs:
	.ci/install-servers
	.ci/install-browser

models: $(VENV)/installed
	$(BIN)/trivium models pull

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile

check-install: $(VENV)/installed
	UV=$(abspath $(BIN)/uv) .ci/check-install

docs: $(VENV)/installed
	$(BIN)/python -m service.config.reference docs/configuration.md
	$(BIN)/trivium flow schema > docs/flow.schema.json

weights: $(VENV)/installed
	$(BIN)/python -m service.cli.train $(SUITES)

lock: $(VENV)/installed
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

INSTALL = $(BIN)/uv pip install --python $(BIN)/python --constraint requirements.lock \
	--editable '.$(EXTRAS)'

$(VENV)/installed: EXTRAS = [dev]
$(VENV)/serving $(VENV)/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Trivium needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock uv
ifeq ($(TORCH),pypi)
	$(INSTALL)
else
	@$(INSTALL) --torch-backend $(TORCH) || { \
		echo "Trying PyPI's torch instead. On Linux it brings 3 GB of CUDA." >&2; $(INSTALL); }
endif
	@touch $@ $(VENV)/serving
