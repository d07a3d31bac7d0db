PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
# Without an NVIDIA driver, prefer PyTorch's CPU build to several gigabytes of CUDA.
CPU_TORCH := --index-url https://download.pytorch.org/whl/cpu --retries 0 --timeout 10

.PHONY: setup run test lint

setup: .venv/.app

run: .venv/.app
	$(BIN)/python app.py

test: .venv/.dev
	$(BIN)/hearsight models --fetch
	CPU_CORES=1 OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.app: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	@command -v nvidia-smi >/dev/null || $(BIN)/pip install -q $(CPU_TORCH) $$(grep ^torch requirements.txt) 2>/dev/null \
		|| echo "No CPU build of PyTorch was found, so the standard one is used."
	$(BIN)/pip install -e .
	@# The tracker asks for OpenCV's desktop wheel, which cannot load on a server without libGL.
	@$(BIN)/python -c "import cv2" 2>/dev/null \
		|| $(BIN)/pip install --force-reinstall --no-deps opencv-python-headless
	@touch $@

.venv/.dev: .venv/.app
	$(BIN)/pip install -e ".[dev]"
	@touch $@
