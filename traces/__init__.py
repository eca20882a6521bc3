from traces import released

released.install()
