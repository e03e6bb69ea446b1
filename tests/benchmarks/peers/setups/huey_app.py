"""watchdog, and Huey on SQLite. Run as a script, this is the watcher. Huey's consumer runs the tasks."""

import os
from contextlib import suppress

import actions
from huey import SqliteHuey

huey = SqliteHuey(filename="state/huey.db", results=False, fsync=actions.DURABLE, timeout=60)


@huey.task(retries=3, retry_delay=1)
def handle(path):
    with suppress(FileNotFoundError):  # both the first listing and an event may have queued it
        getattr(actions, os.environ["ACTION"])(path)


def watch():
    from watchdog.events import FileSystemEventHandler
    from watchdog.observers import Observer

    class Arrivals(FileSystemEventHandler):
        def on_created(self, event):
            handle(event.src_path)

    observer = Observer()
    observer.schedule(Arrivals(), "in")
    observer.start()
    for entry in list(os.scandir("in")):
        handle(entry.path)
    observer.join()


if __name__ == "__main__":
    import huey_app  # the consumer knows the task by this module's name

    huey_app.watch()
