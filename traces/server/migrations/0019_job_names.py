"""Gathers the names that stored jobs have. A user's roles are those of their newest job."""

import json
import zlib
from typing import Any

from django.db import migrations
from django.db.models import Max


def gather(apps: Any, editor: Any) -> None:
    jobs = apps.get_model("traces", "StoredJob").objects
    name_model = apps.get_model("traces", "JobName")
    words = set()
    for field in ("tool_id", "destination"):
        names = jobs.exclude(**{field: ""}).values_list("site", field).distinct()
        words |= {(site, field, name, name) for site, name in names}
    for site, email, username, newest in jobs.values_list("site", "email", "username").annotate(Max("id")):
        job = json.loads(zlib.decompress(jobs.get(pk=newest).packed))["job"]
        if user := job.get("user"):
            words |= {(site, "email", email, word) for word in (email, username, *user.get("roles", []))}
        elif "user" not in job.get("unknown", []):
            words.add((site, "email", "", "anonymous"))
    rows = (name_model(site_id=site, field=field, name=name, word=word) for site, field, name, word in words)
    name_model.objects.bulk_create(rows, batch_size=1000)


class Migration(migrations.Migration):
    dependencies = [("traces", "0018_large_sites")]
    operations = [migrations.RunPython(gather, migrations.RunPython.noop)]
