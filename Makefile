VENV ?= .venv
# Any Python 3 with pip: it only fetches uv, which selects the version in .python-version.
PYTHON ?= python3
UV ?= $(or $(shell command -v uv),$(VENV)-uv/bin/uv)
BIN := $(VENV)/bin

.PHONY: demo test gpu setup

demo: setup
	$(BIN)/mmaerial demo

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno lint
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno fmt --check
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

gpu: setup
	$(BIN)/pytest -k cuda
	$(BIN)/mmaerial benchmark morpn_light_vedai oriented_rcnn_vedai rtmdet_r_vedai --own-optimizer \
		--minutes 0.75 --work-dir work_dirs/gpu --cfg-options inference.half=True

setup: $(VENV)/.installed

# Outside the checkout, where a version manager does not act on .python-version.
$(VENV)-uv/bin/uv:
	cd / && $(PYTHON) -m pip install --quiet --upgrade --target "$(abspath $(VENV)-uv)" uv

# Each stamp is written last, so an interrupted step runs again.
$(VENV)/.created: .python-version | $(UV)
	@if [ -e "$(VENV)" ] && [ ! -e $@ ] && [ ! -e "$(VENV).creating" ]; then \
		echo "$(VENV) was not made by this Makefile: move it away, or set VENV="; exit 1; fi
	touch "$(VENV).creating"
	rm -rf "$(VENV)"
	$(UV) venv --quiet "$(VENV)"
	touch $@
	rm "$(VENV).creating"

$(VENV)/.installed: $(VENV)/.created requirements.txt pyproject.toml | $(UV)
	$(UV) pip install --quiet --compile-bytecode --python "$(VENV)" \
		--requirement requirements.txt --editable ".[train]"
	$(BIN)/mmaerial setup
	touch $@
