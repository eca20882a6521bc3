from traces.engine.child.tpv.series.base import Series

SERIES = Series(has_pools=False, has_dump_command=False, evaluates_resources_once=False, draw_is_given_weights=False)
