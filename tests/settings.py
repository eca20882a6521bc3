import atexit
import os
import shutil
import tempfile

os.environ["VORTEXUI_DATA"] = _data = tempfile.mkdtemp(prefix="vortexui-tests-")
atexit.register(shutil.rmtree, _data, ignore_errors=True)

from vortexui.settings import *  # noqa: E402, F403

# Tests work through the queue themselves, or start a real server.
CELERY_BROKER_URL = "memory://"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test's client would list all static files first
