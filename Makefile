# Each target sets up what it needs, in .venv, from the lock files.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
ARGS =
PYTHONS = 3.11 3.12 3.13 3.14

.PHONY: serve install test lint demo sample tour page-libraries lock check-locks newest-uvicorn bench

serve: $(VENV)/serve.installed
	$(BIN)/churn serve $(ARGS)

install: $(VENV)/train.installed

test: $(VENV)/dev.installed
	$(BIN)/pytest $(ARGS)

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
	npm install --silent --no-save --prefix $(VENV)/npm preact@11.3.0 htm@3.1.1
	from=$(VENV)/npm/node_modules; to=app/page/vendor; mkdir -p $$to; \
	for pair in preact/dist/preact.mjs:preact preact/hooks/dist/hooks.mjs:hooks htm/dist/htm.mjs:htm; do \
		sed 's|from"preact"|from"./preact.js"|; /^\/\/# sourceMappingURL/d' $$from/$${pair%:*} > $$to/$${pair#*:}.js; \
	done; \
	cp $$from/preact/LICENSE $$to/preact.LICENSE; cp $$from/htm/LICENSE $$to/htm.LICENSE

# The dev lock goes first and constrains the others, so that all three agree.
LOCK = $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --fork-strategy fewest \
	--overrides requirements/overrides.txt --no-header --no-annotate
lock: $(BIN)/uv
	$(LOCK) --all-extras -o requirements/dev.txt
	$(LOCK) --extra train -c requirements/dev.txt -o requirements/train.txt
	$(LOCK) -c requirements/dev.txt -o requirements/serve.txt

# Every lock must install from wheels on each supported Python. PySpark has only a source release.
check-locks: $(BIN)/uv
	for python in $(PYTHONS); do for lock in serve train dev; do \
		$(BIN)/uv pip compile requirements/$$lock.txt --quiet --python $(BIN)/python \
			--python-version $$python --only-binary :all: --no-binary pyspark >/dev/null || exit; \
	done; done

# The fast protocol extends a private class of uvicorn's, so it is tried on the newest release too.
newest-uvicorn: $(VENV)/dev.installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --target $(VENV)/newest --no-deps --upgrade uvicorn
	PYTHONPATH=$(abspath $(VENV))/newest $(BIN)/pytest tests/app/server

bench: $(VENV)/dev.installed
	VENV=$(VENV) benchmarks/peers/install.sh
	$(BIN)/python -m benchmarks.serving $(ARGS)

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "churn needs Python 3.11 or newer")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

$(VENV)/%.installed: requirements/%.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -r $< -e .
	touch $@
