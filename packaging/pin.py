"""Writes constraints.txt from the environment that runs it: .venv/bin/python packaging/pin.py

Install the `test` and `app` extras there first, since what is missing gets no pin.
"""

import sys

import dependencies
import environment
from packaging.specifiers import SpecifierSet

# Debian 12's. Given a pin that its Python doesn't meet, its pip searches for ever and says nothing.
OLDEST_PYTHON = "3.11.2"
# Only Windows installs these, so their versions are those that the tests passed with under Wine.
FOR_WINDOWS = {
    "colorama": "0.4.6",
    "pefile": "2024.8.26",
    "pywin32": "312",
    "pywin32-ctypes": "0.2.3",
    "sspilib": "0.6.0",
}

if __name__ == "__main__":
    needed = dependencies.installed(*dependencies.extras())
    needed.pop("setuptools", None)  # each Python brings the version that suits it
    pythons = {
        name: SpecifierSet(found.metadata.get("Requires-Python", "")) for name, found in needed.items()
    }
    if too_new := [name for name, allowed in pythons.items() if OLDEST_PYTHON not in allowed]:
        sys.exit(
            f"Install a version that runs on Python {OLDEST_PYTHON} of each of these: {' '.join(too_new)}"
        )
    versions = FOR_WINDOWS | {name: found.version for name, found in needed.items()}
    pins = [f"{name}=={version}\n" for name, version in sorted(versions.items())]
    heading = "# The versions that the tests passed with. packaging/pin.py writes this file.\n"
    environment.PINS.write_text("".join([heading, *pins]), "utf-8")
