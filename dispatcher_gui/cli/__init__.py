"""The commands. Every conversion process imports this file again, so it imports nothing itself."""


def main() -> int:
    try:
        from dispatcher_gui.cli.program import execute

        return execute()
    except KeyboardInterrupt:
        return 130
