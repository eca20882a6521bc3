name: Review the TPV config
description: Shows what a pull request does to Galaxy's jobs, in a comment, the job summary and annotations.
inputs:
  path:
    description: The checkout, or the folder within it that holds the config.
    default: .
  playbook:
    description: Needed only where there is a choice, and no .vortexui.yml makes it.
    default: ""
  host:
    description: Needed only where the playbook has several hosts.
    default: ""
  base:
    description: The commit to compare with. By default the one that the pull request would be merged into.
    default: ""
  fail-on:
    description: Any of broken, error, changed, undecided and untried, with spaces between. Empty fails only a config that does not load.
    default: broken error
  arguments:
    description: More for `vortexui diff`, such as `--jobs jobs.jsonl --probes`. Quotes group words.
    default: ""
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  token:
    description: For the comment. It needs `pull-requests` set to write.
    default: ${{ github.token }}
outputs:
  status:
    description: 0 if all is well, 1 if `fail-on` holds, 2 if a config could not be used.
    value: ${{ steps.review.outputs.status }}
  report:
    description: The path of the review, as Markdown.
    value: ${{ steps.review.outputs.report }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install Vortex UI
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
    - name: Review
      id: review
      shell: bash
      env:
        REPOSITORY: ${{ inputs.path }}
        PLAYBOOK: ${{ inputs.playbook }}
        HOST: ${{ inputs.host }}
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        ARGUMENTS: ${{ inputs.arguments }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
      run: bash "$GITHUB_ACTION_PATH/action/review.sh"
    - name: Comment
      shell: bash
      env:
        WANTED: ${{ inputs.comment }}
        GH_TOKEN: ${{ inputs.token }}
        PULL: ${{ github.event.pull_request.number }}
        REPORT: ${{ steps.review.outputs.report }}
        SUBJECT: ${{ inputs.path }} ${{ inputs.playbook }} ${{ inputs.host }}
      run: bash "$GITHUB_ACTION_PATH/action/comment.sh"
    - name: Verdict
      shell: bash
      env:
        STATUS: ${{ steps.review.outputs.status }}
      run: exit "$STATUS"
