import html
import json
import re
from urllib.parse import urlsplit

from django.urls import resolve

from tests.support import work


def crawl(client, start):
    pending, seen, visits = list(start), set(start), {}
    for url in pending:
        name = resolve(urlsplit(url).path).view_name
        visits[name] = visits.get(name, 0) + 1
        if visits[name] > 12:
            continue
        client.get(url)
        work()
        response = client.get(url)
        assert response.status_code < 500 or name == "healthz", url
        yield name, url, response
        links = [html.unescape(link) for link in re.findall(r'(?:href|hx-get)="([/?][^"#]*)', response.text)]
        links += [response["Location"]] if "Location" in response else []
        links = [urlsplit(url).path + link if link.startswith("?") else link for link in links]
        if url.startswith("/api/") and response.status_code == 200 and url.count("/") == 4 and "schema" not in url:
            rows = json.loads(response.text).get("results", []) if "json" in response["Content-Type"] else []
            links += [f"{url}{row.get('id', row.get('slug'))}/" for row in rows]
            links += [urlsplit(row["url"]).path for row in rows if "url" in row]
        for part in {"revision": ["dump", "findings"], "review": ["jobs"], "replay": ["metrics"]}.get(
            name.removeprefix("api:").removesuffix("-detail") if name.startswith("api:") else "", []
        ):
            links.append(f"{url}{part}/")
        new = [link for link in dict.fromkeys(links) if link not in seen and not link.startswith("/static/")]
        seen.update(new)
        pending += new
