from traces.server.models import Event, Site


def record(who: str, verb: str, what: object, site: Site | None = None) -> None:
    Event.objects.create(who=who, verb=verb, what=str(what), site=site.name if site else "")
