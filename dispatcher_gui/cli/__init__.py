"""The commands. Every conversion process imports this file again, so it imports nothing itself."""


def main() -> int:
    import gc
    import sys

    from dispatcher_gui.files import AS_IO_WORKER

    if sys.argv[1:] == [AS_IO_WORKER]:
        from dispatcher_gui.files.local.batch_ops import serve

        serve()

    # Collecting less often saves a fifth of the time of a long `list --json`.
    gc.set_threshold(250_000)
    try:
        from dispatcher_gui.cli.commands import execute
        from dispatcher_gui.system.accounts import own_new_files

        own_new_files()
        return execute()
    except KeyboardInterrupt:
        return 130
