"""The commands. Every conversion process imports this file again, so it imports nothing itself."""


def main() -> int:
    import gc
    import sys

    from dispatcher_gui.connections import AS_CLERK

    if sys.argv[1:] == [AS_CLERK]:
        from dispatcher_gui.connections.local.errands import serve

        serve()

    # Imports and batches each make thousands of objects, which the usual threshold sweeps many times over.
    gc.set_threshold(250_000)
    try:
        from dispatcher_gui.cli.program import execute

        return execute()
    except KeyboardInterrupt:
        return 130
