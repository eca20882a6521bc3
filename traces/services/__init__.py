"""Each action, once. Pages, the API, commands and tasks all call these."""
