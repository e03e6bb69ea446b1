"""Writes constraints.txt from the environment that runs it: .venv/bin/python packaging/pin.py

Install the `test` and `app` extras there first, since what is missing gets no pin.
"""

import dependencies
import environment

if __name__ == "__main__":
    needed = dependencies.installed(*dependencies.extras())
    pins = [f"{name}=={found.version}\n" for name, found in needed.items()]
    heading = "# The versions that the tests passed with. packaging/pin.py writes this file.\n"
    environment.PINS.write_text("".join([heading, *pins]), "utf-8")
