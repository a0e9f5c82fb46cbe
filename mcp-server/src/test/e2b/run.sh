#!/usr/bin/env bash
# Drives E2B's own SDKs against the server that `./mvnw package` made.
# usage: run.sh sample|all [PYTEST-ARGUMENT...]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"
scratch=$(cd ../../../target && pwd)/e2b
extent=$1
shift

# test_with NAME PYTEST-ARGUMENT...: each list of requirements has an environment of its own.
test_with() {
  local requirements=requirements/$1.txt environment=$scratch/$1
  if ! cmp -s "$requirements" "$environment/installed"; then
    python3 -m venv --clear "$environment"
    "$environment/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
    cp "$requirements" "$environment/installed"
  fi
  PYTHONDONTWRITEBYTECODE=1 "$environment/bin/pytest" -q -p no:cacheprovider "${@:2}"
}

if [ "$extent" = sample ]; then
  test_with newest -m 'not slow' sdk "$@"
  exit
fi
test_with newest sdk "$@"
test_with middle sdk/test_{sandboxes,commands,files}.py -m 'not slow' "$@"
test_with openai-agents sdk/test_{sandboxes,commands,files,host_names}.py frameworks/test_openai_agents.py -m 'not slow' "$@"
test_with frameworks frameworks/test_{smolagents,langchain}.py "$@"
../interop/run.sh e2b.test.js
