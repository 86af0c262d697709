#!/usr/bin/env bash
# Gives each peer an environment of its own, since their pins conflict with each other's.
set -euo pipefail
venv=${VENV:-.venv}
common=(onnxruntime==1.32.0 uvloop httptools)
while read -r name packages; do
    [ -e "$venv/peers/$name/installed" ] && continue
    "$venv/bin/uv" venv --quiet --clear --python "$venv/bin/python" "$venv/peers/$name"
    # shellcheck disable=SC2086
    "$venv/bin/uv" pip install --quiet --compile-bytecode --python "$venv/peers/$name" "${common[@]}" $packages
    touch "$venv/peers/$name/installed"
done <"$(dirname "$0")/versions.txt"
