from vortexui.supervisor import end_with_supervisor

workers = 2
threads = 8
timeout = 120
graceful_timeout = 3
loglevel = "warning"
control_socket_disable = True


def when_ready(server: object) -> None:
    end_with_supervisor()
