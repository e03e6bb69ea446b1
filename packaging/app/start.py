"""What the app's executables run."""

import multiprocessing
import os
import sys


def restore_environment():
    """Other programs, such as LibreOffice and a `command` target, must not load the app's libraries."""
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if earlier := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = earlier
    for name in "QT_PLUGIN_PATH", "QML2_IMPORT_PATH":
        os.environ.pop(name, None)
    # So each copy of the app that this one starts has to set itself up anew.
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"


if __name__ == "__main__":
    restore_environment()
    multiprocessing.freeze_support()  # a worker process goes no further

    from dispatcher_gui.cli import main

    sys.exit(main())
