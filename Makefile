PYTHON ?= python3
BIN := .venv/bin
# The tests start many processes, each of which would compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow test-galaxy golden example-records check format benchmark requirements

run: .venv/installed
	$(BIN)/vortexui serve $(ARGS)

# A test often waits for an engine, so three keep two cores busy.
test: .venv/installed-dev
	$(BIN)/pytest -n 3 --dist loadfile --no-migrations -m "not slow" $(ARGS)

test-slow: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m slow $(ARGS)

test-galaxy: .venv/installed-dev
	$(BIN)/pytest tests/real_galaxy $(ARGS)

golden: .venv/installed-dev
	RENEW_GOLDEN=1 $(BIN)/pytest tests/test_golden.py tests/storage/test_stored_forms.py

example-records: .venv/installed-dev
	$(BIN)/python -m benchmarks.example_records

check: .venv/installed-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/djlint templates --check --lint
	$(BIN)/mypy
	$(BIN)/lint-imports
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python manage.py makemigrations --check --dry-run

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIN)/djlint templates --reformat --quiet --warn

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

requirements: .venv/installed-dev
	$(BIN)/uv pip compile -q --no-header --no-annotate --universal --python-version 3.11 pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile -q --no-header --no-annotate --universal --python-version 3.11 pyproject.toml --extra dev -c requirements.txt -o requirements-dev.txt

.venv/installed: pyproject.toml requirements.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	touch $@
