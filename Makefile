# `make demo` and `make test` set up whatever is missing: the environment, Tesseract and its Romanian data.

VENV ?= .venv
PYTHON_VERSION ?= $(shell cat .python-version)
BIN := $(VENV)/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
UV := $(or $(shell command -v uv),.venv-uv/bin/uv)

# The test environment is installed uncompiled, since most of torch is never imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test pytest lint docs bench tesseract chromium latex clean

demo: $(VENV)/.installed tesseract
	$(BIN)/corpusgen build recipes/ocr_heavy.yaml
	@echo "To use the corpusgen command yourself: source $(BIN)/activate"

test: lint pytest

pytest: $(VENV)/.installed-dev tesseract chromium latex
	$(BIN)/pytest -n auto --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-dev
	$(BIN)/python -m scripts.recipe_docs
	$(BIN)/sphinx-build -q -W --keep-going -c docs . site

bench: $(VENV)/.installed-dev tesseract
	$(BIN)/python -m benchmarks.speed

clean:
	rm -rf site
	find corpusgen tests benchmarks scripts -name __pycache__ -prune -exec rm -r {} +

.venv-uv/bin/uv:
	python3 -m venv .venv-uv || { $(call system_install,python3-venv,python3,python,python3,python) && python3 -m venv .venv-uv; }
	.venv-uv/bin/pip install --quiet uv

# uv fetches this version of Python only where the machine lacks it.
$(BIN)/python:
	python$(PYTHON_VERSION) -m venv $(VENV) 2>/dev/null || { $(MAKE) $(UV) && $(UV) venv --clear --seed --python $(PYTHON_VERSION) $(VENV); }

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# uv installs torch several times as fast as pip does.
$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python $(UV)
	$(UV) pip install --quiet --system-certs --python $(BIN)/python --editable '.[cluster,llm,train]' --group dev
	@touch $@ $(VENV)/.installed

tesseract:
	@tesseract --list-langs 2>/dev/null | grep -qx ron || $(call system_install,tesseract-ocr tesseract-ocr-ron,tesseract tesseract-langpack-ron,tesseract tesseract-data-ron,tesseract-ocr tesseract-ocr-data-ron,tesseract tesseract-lang)

# For the report's tests, which are skipped where the system has no such package.
chromium:
	@command -v chromium chromium-browser >/dev/null || $(call system_install,chromium,chromium,chromium,chromium,--cask chromium) || true

# For the test that compiles the results table, which is skipped where LaTeX is absent.
latex:
	@command -v pdflatex >/dev/null || $(call system_install,texlive-latex-base texlive-latex-recommended,texlive-latex texlive-booktabs,texlive-latexrecommended,texlive texmf-dist-latexrecommended,--cask basictex) || true

# The packages for apt, dnf, pacman, apk and Homebrew.
define system_install
if command -v apt-get >/dev/null; then $(SUDO) apt-get update -qq && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $(1); \
elif command -v dnf >/dev/null; then $(SUDO) dnf install -y $(2); \
elif command -v pacman >/dev/null; then $(SUDO) pacman -S --needed --noconfirm $(3); \
elif command -v apk >/dev/null; then $(SUDO) apk add $(4); \
elif command -v brew >/dev/null; then brew install $(5); \
else echo "No known package manager. Install this, and run make again: $(1)" >&2; false; fi
endef
