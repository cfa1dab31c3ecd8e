"""The software that a result depends on."""

import platform
from importlib.metadata import version


def running_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("NumPy", "SciPy", "Numba")}
    return {"wayfare": version("wayfare"), "Python": platform.python_version(), **libraries}
