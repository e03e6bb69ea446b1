"""`python -m dispatcher_gui` is the `dispatcher` command."""

from dispatcher_gui.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
