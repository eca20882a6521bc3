"""A site's navigation: the three questions first, and the rest one step further in."""

from dataclasses import dataclass

from traces.server.roles import Role


@dataclass(frozen=True)
class Tab:
    title: str
    route: str
    further: str = ""  # the other routes that belong to it
    needs: Role = Role.VIEWER

    @property
    def routes(self) -> list[str]:
        return [self.route, *self.further.split()]


_OF_A_REVISION = "revision source uploaded edit entries entry destinations tags tag findings replay tool table"
LEADING = [
    Tab("Home", "site"),
    Tab("Explain a job", "explain", "trace paste trace-history"),
    Tab("Review a change", "reviews", "new-review review review-jobs review-job"),
]
MENUS = {
    "Jobs": [
        Tab("Recorded jobs", "jobs", "job import-jobs job-import agreement"),
        Tab("Waiting jobs", "waiting"),
        Tab("Past traces", "traces"),
        Tab("Sizing", "sizing"),
    ],
    "Config": [
        Tab("Merged config", "current-config", _OF_A_REVISION),
        Tab("History", "history", "follow"),
        Tab("Installed tools", "site-tools"),
        Tab("Workshops and access", "workshop", "access access-check group-facts"),
    ],
    "Site": [
        Tab("Share links", "shares", needs=Role.EDITOR),
        Tab("Settings", "site-settings", "connect", Role.ADMIN),
    ],
}


def menus_for(role: int) -> dict[str, list[Tab]]:
    allowed = {title: [tab for tab in tabs if role >= tab.needs] for title, tabs in MENUS.items()}
    return {title: tabs for title, tabs in allowed.items() if tabs}
