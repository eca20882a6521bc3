#!/usr/bin/env bash
# Into an environment of its own, once for each job, so that the site's own Python stays as it is.
set -euo pipefail
home="$RUNNER_TEMP/vortexui"
if [ ! -x "$home/bin/vortexui" ]; then
  "$PYTHON" -I -m venv "$home"
  "$home/bin/pip" install --quiet --disable-pip-version-check -c "$GITHUB_ACTION_PATH/requirements.txt" "$GITHUB_ACTION_PATH"
fi
