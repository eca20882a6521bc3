from traces.engine.child.tpv.series.base import Series

SERIES = Series(has_pools=True, has_dump_command=True, evaluates_resources_once=True, draw_is_given_weights=True)
