# Each target sets up what it needs, in .venv, from the lock files.
VENV ?= .venv
BIN = $(VENV)/bin
ARGS =
# Many tests wait for a server, so four workers keep two cores busy. More threads in each
# worker would only compete with the other workers. Cached bytecode lets each server start sooner.
PYTEST = PYTHONDONTWRITEBYTECODE= OPENBLAS_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/pytest -n 4 --dist worksteal
PYTHON_VERSION := $(shell cat .python-version)

.PHONY: serve install test quick lint demo sample tour page-libraries lock check-locks newest-uvicorn bench

serve: $(VENV)/serve.installed
	$(BIN)/churn serve $(ARGS)

install: $(VENV)/train.installed

test: $(VENV)/dev.installed
	$(PYTEST) $(ARGS)

quick: $(VENV)/dev.installed
	$(PYTEST) -n 2 -m 'not (browser or postgresql or process or training or install or manual)' $(ARGS)

lint: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

demo: $(VENV)/train.installed
	@test -f "$(CHURN_PUBLIC_DATA)/Churn_Modelling.csv" || \
		{ echo "Set CHURN_PUBLIC_DATA to the folder that holds Churn_Modelling.csv."; exit 2; }
	rm -rf $(VENV)/demo-store
	$(BIN)/churn train "$(CHURN_PUBLIC_DATA)/Churn_Modelling.csv" --models $(VENV)/demo-store \
		--name demo --limit CreditScore=300:900 --limit Age=0:120 --limit Tenure=0:100 \
		--limit NumOfProducts=0:50 --limit EstimatedSalary=0: \
		--description "A demo, trained on the public Churn Modelling table (SuperDataScience, Kaggle). Do not use it for real customers."
	rm -rf models/demo
	mv $(VENV)/demo-store/demo models/demo

sample: $(VENV)/serve.installed
	$(BIN)/python -m training.synthetic customers 2000 > data/synthetic_customers.csv

tour: $(VENV)/train.installed
	$(BIN)/python -m app.cli.tour $(VENV)/tour

# The page's two libraries are kept in the package, so that users need neither npm nor a build.
page-libraries:
	@node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' || \
		{ echo "This needs Node.js 26 or newer."; exit 2; }
	npm install --silent --no-save --prefix $(VENV)/npm preact@11.3.0 htm@3.1.1
	from=$(VENV)/npm/node_modules; to=app/page/vendor; mkdir -p $$to; \
	for pair in preact/dist/preact.mjs:preact preact/hooks/dist/hooks.mjs:hooks htm/dist/htm.mjs:htm; do \
		sed 's|from"preact"|from"./preact.js"|; /^\/\/# sourceMappingURL/d' $$from/$${pair%:*} > $$to/$${pair#*:}.js; \
	done; \
	cp $$from/preact/LICENSE $$to/preact.LICENSE; cp $$from/htm/LICENSE $$to/htm.LICENSE

# What users install is resolved first, so that no tool for tests can hold it back. The locks share
# .venv, so they agree, with one exception: tritonclient needs an older ml-dtypes in the dev lock.
LOCK = $(BIN)/uv pip compile pyproject.toml --quiet --upgrade --universal --no-header --no-annotate
lock: $(BIN)/uv
	$(LOCK) --extra train -o requirements/train.txt
	$(LOCK) -c requirements/train.txt -o requirements/serve.txt
	grep -v '^ml-dtypes=' requirements/train.txt | $(LOCK) --all-extras -c - -o requirements/dev.txt

# Every lock must install from wheels. PySpark has only a source release.
check-locks: $(BIN)/uv
	for lock in serve train dev; do \
		$(BIN)/uv pip compile requirements/$$lock.txt --quiet --python $(BIN)/python \
			--only-binary :all: --no-binary pyspark >/dev/null || exit; \
	done

# The fast protocol extends a private class of uvicorn's, so it is tried on the newest release too.
newest-uvicorn: $(VENV)/dev.installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target $(VENV)/newest --no-deps --upgrade uvicorn
	PYTHONPATH=$(abspath $(VENV))/newest $(PYTEST) tests/app/server

bench: $(VENV)/dev.installed
	VENV=$(VENV) benchmarks/peers/install.sh
	$(BIN)/python -m benchmarks.serving $(ARGS)

# An environment of another Python is made again, and everything is installed in it anew.
ifeq ($(filter $(PYTHON_VERSION).%,$(shell $(BIN)/python -V 2>/dev/null)),)
.PHONY: $(BIN)/uv
endif
$(BIN)/uv:
	@scripts/make-venv $(VENV)

$(VENV)/%.installed: requirements/%.txt pyproject.toml $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r $< -e .
	touch $@
