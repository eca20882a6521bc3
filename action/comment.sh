#!/usr/bin/env bash
# Keeps one comment for each playbook and host.
set -uo pipefail
[ "$WANTED" = true ] && [ -n "$PULL" ] || exit 0
mark="<!-- vortexui $(sha256sum <<<"$SUBJECT" | cut -c1-12) -->"
body=$(mktemp "$RUNNER_TEMP/comment-XXXXXX.md")
{ echo "$mark"; cat "$REPORT"; } >"$body"
issues="repos/$GITHUB_REPOSITORY/issues"

keep_comment() {
  local author earlier
  # A workflow's own token has no user. Somebody else's comment with our mark is not ours to edit.
  author=$(gh api user --jq .login 2>/dev/null) || author=""
  earlier=$(
    AUTHOR=$author MARK=$mark gh api --paginate "$issues/$PULL/comments" --jq '
      .[] | select(if env.AUTHOR == "" then .user.type == "Bot" else .user.login == env.AUTHOR end)
          | select(.body | startswith(env.MARK)) | .id'
  ) || return
  if [ -n "$earlier" ]; then
    gh api --silent --method PATCH "$issues/comments/${earlier%%$'\n'*}" --field "body=@$body"
  else
    gh api --silent --method POST "$issues/$PULL/comments" --field "body=@$body"
  fi
}

if ! said=$(keep_comment 2>&1); then
  if [[ $said == *"not accessible"* ]]; then
    why="This token may not comment. It comes from a fork, or the workflow lacks pull-requests: write."
  else
    said=${said//[$'\r\n']/ }
    why="The comment failed: ${said//%/%25}."
  fi
  echo "::notice title=No comment::$why The review is in the job summary."
fi
