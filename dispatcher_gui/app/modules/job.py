"""One job, as a module's function sees it."""

import hashlib
from collections import Counter
from functools import cached_property
from pathlib import Path

from dispatcher_gui.app.modules.client import JobServiceClient
from dispatcher_gui.model import jobs
from dispatcher_gui.model.jobs import JobUpdate, ProcessMessage, Result
from dispatcher_gui.model.names import fit_name, for_windows, without_separators
from dispatcher_gui.model.packages import Package, storable

_MAX_TEXT_LENGTH = 4096


def _truncated(text: str) -> str:
    return storable(text[:_MAX_TEXT_LENGTH])


class SubJob:
    """A job that a module reports on. One that is never finished fails when its timeout has passed."""

    def __init__(
        self,
        client: JobServiceClient,
        id: str,
        attempt: int | None,
        timeout: float,
        results: list[Result],
        queue: str,
    ) -> None:
        self.id, self.attempt = id, attempt
        self._client, self._timeout, self._results = client, timeout, results
        self._queue, self._sub_job_counts = queue, Counter[str]()
        self.has_failed = False

    def progress(self, percent: float | None = None, message: str | None = None) -> None:
        if percent is not None:
            percent = min(100, max(0, percent))  # A rounding error must not fail the job.
        self._update(
            JobUpdate(attempt=self.attempt, progress=percent, message=message and _truncated(message))
        )

    def fail(self, why: str) -> None:
        self._update(JobUpdate(attempt=self.attempt, failure=_truncated(why) or "The module gave no reason."))
        self.has_failed = True

    def _update(self, update: JobUpdate) -> None:
        self._client.call("PATCH", f"/jobs/{self.id}", update, self._timeout)

    def sub_job(self, name: str, key: str | None = None) -> "SubJob":
        """Opens a job under this one.

        If the bus delivers the message twice, the sub-job is still opened once: it is identified by `key`, or
        else by its name and how often that name has been used.
        """
        self._sub_job_counts[name] += 1
        identity = f"{self._queue} {self._sub_job_counts[name]} {name}"
        key = key or hashlib.sha256(identity.encode(errors="backslashreplace")).hexdigest()
        request = jobs.SubJobRequest(attempt=self.attempt, name=_truncated(name), idempotency_key=key)
        opened = self._client.call("POST", f"/jobs/{self.id}/sub-jobs", request, self._timeout)
        return SubJob(
            self._client, opened["jobId"], opened["attempt"], self._timeout, self._results, self._queue
        )

    def finish(self, package: Package | None = None) -> None:
        """Records the job's result. The last module of the chain stores all the results together."""
        self._results.append(Result(job_id=self.id, attempt=self.attempt, package=package))


class Job(SubJob):
    """The job that a module's function is given: a file, with its origin and the notes of earlier modules."""

    def __init__(self, client: JobServiceClient, process: ProcessMessage, folder: Path, queue: str) -> None:
        self.results = [*process.result]
        """The results of this module and of the ones before it."""
        super().__init__(client, process.job_id, process.attempt, process.timeout, self.results, queue)
        self.name, self.origin, self.sha256 = process.name, process.origin, process.content.sha256
        self.notes = dict(process.notes)
        """Text for later modules, and from earlier ones."""
        self.folder = folder
        """For the module's own files. It is removed when the function returns."""
        self._process = process

    @cached_property
    def path(self) -> Path:
        """The job's file, downloaded when first asked for and checked against its hash."""
        path = self.folder / "content" / fit_name(for_windows(without_separators(self.name)))
        path.parent.mkdir(exist_ok=True)
        self._client.download(self._process, path)
        return path
