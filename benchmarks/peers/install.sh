#!/usr/bin/env bash
# Gives each peer an environment of its own, since their pins conflict with each other's.
set -euo pipefail
venv=${VENV:-.venv}
common=(onnxruntime==1.32.0 uvloop httptools)
while read -r name python packages; do
    grep -qsxF "$python $packages" "$venv/peers/$name/installed" && continue
    "$venv/bin/uv" venv --quiet --clear --no-project --python "$python" "$venv/peers/$name"
    # shellcheck disable=SC2086
    "$venv/bin/uv" pip install --quiet --compile-bytecode --python "$venv/peers/$name" "${common[@]}" $packages
    echo "$python $packages" >"$venv/peers/$name/installed"
done < <(grep -v '^#' "$(dirname "$0")/versions.txt")
