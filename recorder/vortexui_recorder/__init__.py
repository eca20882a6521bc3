"""Records TPV's decisions for Vortex UI. Importing the package starts that."""

from vortexui_recorder.safety import Guard

with Guard("it could not hook into this TPV, so nothing is recorded"):
    from vortexui_recorder import hooks

    hooks.install()
