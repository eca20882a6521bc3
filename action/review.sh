#!/usr/bin/env bash
# Always leaves a report and a status, and never fails itself, so that the comment is made either way.
set -uo pipefail
report=$(mktemp "$RUNNER_TEMP/review-XXXXXX.md")

# A pull request can bring a folder that looks like a bare repository, whose settings would name commands to run.
git() { command git -c safe.bareRepository=explicit "$@"; }

find_base() {
  local parents
  mapfile -t parents < <(git -C "$REPOSITORY" cat-file commit HEAD | sed -n '/^$/q; s/^parent //p')
  if [ -n "$BASE" ]; then
    echo "$BASE"
  elif [ -n "$PULL_HEAD" ] && [ "${parents[1]:-}" = "$PULL_HEAD" ]; then
    # GitHub's trial merge. The event's own base can be older, and would bring in other people's changes.
    echo "${parents[0]}"
  else
    echo "${PULL_BASE:-${parents[0]:-HEAD}}"
  fi
}

# The checkout has only the new side's commit of each submodule. `diff` refuses to go on without one that it needs.
fetch_submodules() {
  local top=$1 commit=$2 entry mode pinned path
  while IFS= read -r -d '' entry; do
    read -r mode _ pinned _ <<<"$entry"
    path=$top/${entry#*$'\t'}
    if [ "$mode" = 160000 ] && [ ! -L "$path" ] && [ -e "$path/.git" ]; then
      git -C "$path" rev-parse --quiet --verify "$pinned^{commit}" >/dev/null ||
        git -C "$path" fetch --quiet --no-tags --depth=1 origin "$pinned"
      fetch_submodules "$path" "$pinned"
    fi
  done < <(git -C "$top" ls-tree -r -d -z --end-of-options "$commit")
}

base=$(find_base)
if ! git -C "$REPOSITORY" rev-parse --quiet --verify --end-of-options "$base^{commit}" >/dev/null; then
  git -C "$REPOSITORY" fetch --quiet --no-tags --depth=1 --end-of-options origin "$base" &&
    base=$(git -C "$REPOSITORY" rev-parse FETCH_HEAD)
fi
fetch_submodules "$(git -C "$REPOSITORY" rev-parse --show-toplevel)" "$base"

options=(--repo "$REPOSITORY" --format github --summary "$report")
[ -z "$PLAYBOOK" ] || options+=(--playbook "$PLAYBOOK")
[ -z "$HOST" ] || options+=(--host "$HOST")
for kind in ${FAIL_ON//,/ }; do options+=(--fail-on "$kind"); done
mapfile -d '' more < <(xargs -r printf '%s\0' <<<"$ARGUMENTS")
if wait $!; then
  "$RUNNER_TEMP/vortexui/bin/vortexui" diff "$base" "${options[@]}" "${more[@]}"
  status=$?
else
  status=2
fi

if [ ! -s "$report" ]; then
  printf '## The TPV config could not be reviewed\n\nThe log of this job says why.\n' >"$report"
fi
cat "$report" >>"$GITHUB_STEP_SUMMARY"
printf 'status=%s\nreport=%s\n' "$status" "$report" >>"$GITHUB_OUTPUT"
