PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin

.PHONY: demo test test-extended test-neo4j-lts test-all lint docs

demo: .venv/installed
	$(BIN)/denograph demo

# The tests that need only the plain install.
test: .venv/installed-test
	$(BIN)/pytest --suite plain --numprocesses auto --maxprocesses 4 --dist worksteal

# All other tests: Neo4j, Ray, the browser, the models, and those marked `slow`.
test-extended: .venv/installed-dev
	$(BIN)/pytest --suite extended

# The tests of the Neo4j store again, on its long-term support release.
test-neo4j-lts: .venv/installed-dev
	NEO4J_TEST_VERSION=5.26.30 $(BIN)/pytest -m 'neo4j and not models' tests/graph

test-all: test test-extended test-neo4j-lts

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

REFERENCE_MODULES := denograph denograph.similarity denograph.retrieval denograph.metrics \
	denograph.metrics.situations denograph.generators denograph.generators.captioning.corpus \
	denograph.generators.situations.drawing denograph.api.service \
	denograph.similarity.predictor denograph.similarity.transformer \
	$(addprefix denograph.graph.,query.denotation query.results query.paths query.neighbourhood \
		audit.selection audit.results manifest) \
	$(addprefix denograph.evaluation.,reports approximate caption_training caption_report \
		concept_training derived_situations situation_training situation_report)

# The Python reference, from the docstrings.
docs: .venv/installed-docs
	$(BIN)/pdoc --docformat google --output-directory build/reference $(REFERENCE_MODULES)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q denograph
	touch $@

.venv/installed-test .venv/installed-lint .venv/installed-docs: .venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[dev,cpu]'
	touch $@
