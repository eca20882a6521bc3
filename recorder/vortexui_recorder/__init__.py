"""The `rules_module` that starts Vortex UI's recorder.

Galaxy reloads a rules module with all its submodules, which would wrap TPV twice and lose the records in hand. So the
recorder itself is in another package.
"""

import vortexui_recording  # noqa: F401
