import subprocess
from importlib.metadata import version


def test_the_real_galaxy_has_the_tpv_that_we_run(galaxy_python):
    code = "from importlib.metadata import version; print(version('galaxy'), version('total-perspective-vortex'))"
    printed = subprocess.run([galaxy_python, "-c", code], check=True, capture_output=True, text=True).stdout
    assert printed.split() == ["26.1.1", version("total-perspective-vortex")]
