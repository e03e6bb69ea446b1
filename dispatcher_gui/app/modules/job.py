"""One job, as a module's function sees it."""

import hashlib
from collections import Counter
from functools import cached_property
from pathlib import Path

from dispatcher_gui.app.modules.client import Client
from dispatcher_gui.model import jobs
from dispatcher_gui.model.jobs import Process, Result, Update
from dispatcher_gui.model.names import fit, for_windows, one_name
from dispatcher_gui.model.packages import Package, storable

_LONGEST = 4096


def _fitted(text: str) -> str:
    return storable(text[:_LONGEST])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


class SubJob:
    """What can be said of any job. One that is never finished fails when the time-out has passed."""

    def __init__(
        self, client: Client, id: str, attempt: int | None, timeout: float, results: list[Result], step: str
    ) -> None:
        self.id, self.attempt = id, attempt
        self._client, self._timeout, self._results = client, timeout, results
        self._step, self._opened = step, Counter[str]()
        self.has_failed = False

    def progress(self, percent: float | None = None, message: str | None = None) -> None:
        percent = percent and min(100, max(0, percent))  # a rounding error must not cost the work
        self._say(Update(attempt=self.attempt, progress=percent, message=message and _fitted(message)))

    def fail(self, why: str) -> None:
        self._say(Update(attempt=self.attempt, failure=_fitted(why) or "The module gave no reason."))
        self.has_failed = True

    def _say(self, word: Update) -> None:
        self._client.call("PATCH", f"/jobs/{self.id}", word, self._timeout)

    def sub_job(self, name: str, key: str | None = None) -> "SubJob":
        """A message that the bus delivers twice opens it once: it is known by `key`, or by its name and turn."""
        self._opened[name] += 1
        key = key or _digest(f"{self._step} {self._opened[name]} {name}")
        wish = jobs.SubJob(attempt=self.attempt, name=_fitted(name), idempotency_key=key)
        opened = self._client.call("POST", f"/jobs/{self.id}/sub-jobs", wish, self._timeout)
        return SubJob(
            self._client, opened["jobId"], opened["attempt"], self._timeout, self._results, self._step
        )

    def finish(self, package: Package | None = None) -> None:
        """Notes its result. The last module of the chain stores them all together."""
        self._results.append(Result(job_id=self.id, attempt=self.attempt, package=package))


class Job(SubJob):
    def __init__(self, client: Client, process: Process, folder: Path, queue: str) -> None:
        self.results = [*process.result]
        """Those of this module and of the ones before it."""
        super().__init__(client, process.job_id, process.attempt, process.timeout, self.results, queue)
        self.name, self.origin, self.sha256 = process.name, process.origin, process.content.sha256
        self.notes = dict(process.notes)
        """Text for later modules, and from earlier ones."""
        self.folder = folder
        """For the module's own files. It is removed when the function returns."""
        self._process = process

    @cached_property
    def path(self) -> Path:
        """Its content, fetched when first asked for and checked against its hash."""
        path = self.folder / "content" / fit(for_windows(one_name(self.name)))
        path.parent.mkdir(exist_ok=True)
        self._client.download(self._process, path)
        return path
