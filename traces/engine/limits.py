"""What one engine child may use."""

JOB_SECONDS = 5.0
# Once several jobs of a batch have run out of time, the rest must not take hours to say the same.
HURRIED_JOB_SECONDS = 0.5
TIMEOUTS_BEFORE_HURRY = 3
# The parent waits this much longer than the child's own alarm, which config code can swallow.
GRACE_SECONDS = 3.0
START_SECONDS = 60.0
LOAD_SECONDS = 300.0
# A dispatcher that was too slow to load is tried again at once, and from then on after this pause.
RELOAD_PAUSE_SECONDS = 600.0
EXPLORE_SECONDS = 300.0  # for one tool
RENDER_SECONDS = 15.0
PLAYBOOK_SECONDS = 60.0
MEMORY_BYTES = 2 * 1024**3
SCRATCH_FILE_BYTES = 16 * 1024**2
ANSWER_BYTES = 8 * 1024**2
CONFIG_BYTES = 256 * 1024**2
LONGEST_PARSED_AHEAD = 1024**2  # characters. A parsed file is seven times as long, and has to fit into the cache
