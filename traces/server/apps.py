from django.apps import AppConfig


class ServerConfig(AppConfig):
    name = "traces.server"
    label = "traces"  # tables and migrations are named after it
