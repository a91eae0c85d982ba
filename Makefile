PYTHON ?= python3
PYTHON_3_13 ?= python3.13
PYTHON_3_14 ?= python3.14
BIN := .venv/bin
HOST := .venv-host/bin
BIGQUERY := .venv-bigquery/bin

export DO_NOT_TRACK := 1
export AIRBYTE_OFFLINE_MODE := 1
export DBT_SEND_ANONYMOUS_USAGE_STATS := false
# With it, each process would compile all our code anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help dev host stand-ins demo demo-dbt test lint format docs sandbox bench bench-sync bench-bigquery

help: ## List the chores
	@grep -hE '^[a-z-]+:.*## ' Makefile | sed -E 's/:.*## /\t/' | expand -t 16

demo: .venv/ready-for-demo ## Sync a sandbox agency into DuckDB, verify and repair it, and report on it
	$(BIN)/python -m dev.demo

demo-dbt: .venv/ready-for-demo host ## The same, and build the dbt models on its warehouse
	$(BIN)/python -m dev.demo --dbt

test: dev host ## Run every test
	$(BIN)/pytest --numprocesses auto --dist worksteal

lint: dev ## Check style, and the connector's types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: dev ## Fix the style
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

docs: dev ## Write the reference, dbt's descriptions and the enum values again
	$(BIN)/python -m dev.generated

sandbox: dev ## Serve a seeded agency on loopback, and write a config for it
	$(BIN)/python -m dev.sandbox --config-out secrets/sandbox.json

bench: dev bench-sync .venv-peer/ready ## Time the connector beside Airbyte's and a bare loop (about an hour)
	$(BIN)/python -m dev.benchmarks.speed
	$(BIN)/python -m dev.benchmarks.slow_pages
	$(BIN)/python -m dev.benchmarks.scale

bench-sync: dev host ## Time `sync` beside `read` under PyAirbyte (about 7 minutes)
	$(BIN)/python -m dev.benchmarks.loading

bench-bigquery: dev .venv-bigquery/ready ## Work out what BigQuery would bill for 100 million keyword rows
	$(BIN)/python -m dev.benchmarks.bigquery_cost

dev: .venv/ready ## Install the connector, the sandbox and the test tools in .venv

host: .venv-host/ready ## Install PyAirbyte and dbt in .venv-host

stand-ins: .venv-bigquery/ready .venv-snowflake/ready .venv-dbt-snowflake/ready .venv-image/ready .venv-newest/ready ## Install the emulators of BigQuery and Snowflake, and Python 3.13 and 3.14

# Make the target's folder a new environment on a version of Python: the given program if it runs, or else conda-forge's.
define environment_on
rm -rf $(@D)
if $2 -c '' 2>/dev/null; then $2 -m venv $(@D); \
elif command -v micromamba >/dev/null; then \
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)" --override-channels --channel conda-forge python=$1 pip; \
else echo "$(@D) needs $2 or micromamba on the PATH, or PYTHON_$(subst .,_,$1)=PATH." >&2; exit 1; fi
endef

# Leave in the target's folder what pip installs with the package, for the tests to install the package beside.
define dependencies_of
$(@D)/bin/python -m pip install --quiet --no-compile --constraint requirements/constraints.txt $1
$(@D)/bin/python -m pip uninstall --quiet --yes source-google-ads
endef

# The demo imports few of these packages' files, so none is compiled ahead.
.venv/ready-for-demo: pyproject.toml requirements/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint requirements/constraints.txt --editable '.[sync,demo]'
	touch $@

.venv/ready: pyproject.toml requirements/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements/constraints.txt --editable '.[bigquery,snowflake,demo,dev]'
	touch $@ .venv/ready-for-demo

# PyAirbyte and the google-ads package pin different versions of OpenTelemetry, so they live apart.
.venv-host/ready: requirements/host.txt requirements/host-constraints.txt
	$(PYTHON) -m venv .venv-host
	$(HOST)/pip install --quiet --constraint requirements/host-constraints.txt --requirement requirements/host.txt
	touch $@

# The emulator needs Python 3.13. DuckDB's extensions and the compiled analyser go under HOME.
.venv-bigquery/ready: requirements/bigquery.txt requirements/bigquery-constraints.txt
	$(call environment_on,3.13,$(PYTHON_3_13))
	$(BIGQUERY)/python -m pip install --quiet --constraint requirements/bigquery-constraints.txt --requirement requirements/bigquery.txt
	HOME="$(CURDIR)/.venv-bigquery" $(BIGQUERY)/python -c \
		"from duckdb_extensions import import_extension as add; add('icu'); add('ducklake'); add('spatial')"
	echo '[]' | env -i HOME="$(CURDIR)/.venv-bigquery" $(BIGQUERY)/python -m dev.stand_ins.bigquery_analyser >/dev/null
	touch $@

.venv-snowflake/ready: requirements/snowflake.txt requirements/snowflake-constraints.txt
	$(PYTHON) -m venv .venv-snowflake
	.venv-snowflake/bin/pip install --quiet --constraint requirements/snowflake-constraints.txt --requirement requirements/snowflake.txt
	touch $@

# dbt-snowflake needs a connector that PyAirbyte forbids.
.venv-dbt-snowflake/ready: requirements/dbt-snowflake.txt requirements/dbt-snowflake-constraints.txt
	$(PYTHON) -m venv .venv-dbt-snowflake
	.venv-dbt-snowflake/bin/pip install --quiet --constraint requirements/dbt-snowflake-constraints.txt --requirement requirements/dbt-snowflake.txt
	touch $@

.venv-image/ready: pyproject.toml requirements/constraints.txt
	$(call environment_on,3.13,$(PYTHON_3_13))
	$(call dependencies_of,.)
	touch $@

.venv-newest/ready: pyproject.toml requirements/constraints.txt
	$(call environment_on,3.14,$(PYTHON_3_14))
	$(call dependencies_of,'.[sync]')
	touch $@

.venv-peer/ready:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet airbyte-source-google-ads==6.1.7 airbyte-cdk==7.39.1
	touch $@
