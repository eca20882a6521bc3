"""Records TPV's decisions for Vortex UI. Importing the package starts that."""

from vortexui_recording.safety import Guard

with Guard("it could not hook into this TPV, so nothing is recorded"):
    from vortexui_recording import hooks

    hooks.install()
