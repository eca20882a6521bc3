"""A site's navigation: the three questions first, and the rest one step further in."""

from dataclasses import dataclass

from traces.server.roles import Role


@dataclass(frozen=True)
class Tab:
    nav: str  # what a view passes to mark the tab as current
    title: str
    route: str
    needs: Role = Role.VIEWER


LEADING = [
    Tab("home", "Home", "site"),
    Tab("explain", "Explain a job", "explain"),
    Tab("reviews", "Review a change", "reviews"),
    Tab("links", "Share links", "shares", Role.EDITOR),
]
MENUS = {
    "Jobs": [
        Tab("jobs", "Recorded jobs", "jobs"),
        Tab("waiting", "Waiting jobs", "waiting"),
        Tab("traces", "Past traces", "traces"),
        Tab("sizing", "Sizing", "sizing"),
    ],
    "Config": [
        Tab("config", "Merged config", "current-config"),
        Tab("history", "History", "history"),
        Tab("tools", "Installed tools", "site-tools"),
        Tab("access", "Access by group", "access"),
    ],
}
TRAILING = [Tab("settings", "Settings", "site-settings", Role.ADMIN)]


def tabs_for(role: int) -> dict[str, object]:
    def allowed(tabs: list[Tab]) -> list[Tab]:
        return [tab for tab in tabs if role >= tab.needs]

    return {
        "leading": allowed(LEADING),
        "menus": {title: allowed(tabs) for title, tabs in MENUS.items()},
        "trailing": allowed(TRAILING),
    }
