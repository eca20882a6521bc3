"""The Django app. Each feature has its actions, which pages, the API, commands and workers all call."""
