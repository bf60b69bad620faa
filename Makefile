SHELL := bash
BIN := .venv/bin
PYTEST := source .venv/stand-ins/install/local_setup.bash && scripts/on-loopback.sh $(BIN)/python -m pytest
BUILT_FROM := package.xml CMakeLists.txt $(wildcard msg/* scripts/*.* launch/*.py) \
	$(wildcard config/*.* config/cameras/*) $(shell find mfdnet_ros -type f -not -path '*/__pycache__/*')

# Libraries are installed uncompiled. With this set, each process of a test would compile them anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup setup-training demo test lint docs

setup: .venv/built

.venv/installed: pyproject.toml scripts/install.sh scripts/ros-wheels.txt
	scripts/install.sh test
	@touch $@

.venv/built: .venv/installed $(BUILT_FROM)
	@scripts/build.sh
	@touch $@

# Adds torch, which is several GB. Without it, the tests of training, TensorRT and Dask skip.
setup-training: setup
	scripts/install.sh test,test-more,train

demo: setup
	@scripts/on-loopback.sh $(BIN)/python -m mfdnet_ros.ros.demo demo/simulated demo.gif

.venv/stand-ins/built: test/support/stand_ins.py | .venv/built
	$(BIN)/python $< $(@D)
	@touch $@

test: setup .venv/stand-ins/built
ifdef ARGS
	$(PYTEST) $(ARGS)
else
	export OMP_NUM_THREADS=1 && $(PYTEST) -m "not live" -n auto --maxprocesses 4 --dist loadfile
	$(PYTEST) -m live
endif

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: setup
	$(BIN)/python -c 'from mfdnet_ros.ros.options import *; print(reference_page(), end="")' > docs/parameters.md
