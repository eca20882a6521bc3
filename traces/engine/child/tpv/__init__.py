"""The one door to TPV. Nothing else imports it, or knows what its objects hold.

`hooks.py` lists every name that is hooked, `events.py` what the hooks report, and `mapper.py` is where a job comes in.
"""

from traces.engine.child.galaxy import modules  # before TPV, which imports what it registers

modules.import_without("tpv.core.util", "requests")
