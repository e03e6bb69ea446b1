"""Sets everything up, and runs the demo: python3 packaging/demo.py [--no-window]"""

import os
import sys

import environment
import system

if __name__ == "__main__":
    on_screen = "--no-window" not in sys.argv and (
        sys.platform in ("win32", "darwin") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    )
    environment.prepare(system.listed("pages", "window") if on_screen else system.listed("pages"), "sftp")
    dispatcher = environment.program("dispatcher")
    status = environment.run(dispatcher, "demo", *sys.argv[1:])
    print(f"The dispatcher command is {dispatcher}")
    sys.exit(status)
