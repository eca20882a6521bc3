from vortexui.supervisor import end_with_supervisor

workers = 2
threads = 8
timeout = 120
# Longer than clients keep a connection idle. With the default 2 s, one could close just as it was reused.
keepalive = 75
graceful_timeout = 3
loglevel = "warning"
control_socket_disable = True


def when_ready(server: object) -> None:
    end_with_supervisor()
