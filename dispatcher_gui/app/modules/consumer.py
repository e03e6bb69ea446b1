"""A module's main loop: take a process message, call the function, and pass the job on or store its results."""

import logging
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from uuid import UUID

from dispatcher_gui.app.modules.client import JobServiceClient
from dispatcher_gui.app.modules.job import Job
from dispatcher_gui.connectors.amqp.client import AmqpClient
from dispatcher_gui.connectors.amqp.settings import BrokerSettings
from dispatcher_gui.connectors.http.settings import WebSettings
from dispatcher_gui.formats.xml import job_messages
from dispatcher_gui.model.errors import DispatcherError, SetupError, UnreachableError, explain
from dispatcher_gui.model.files import Spool
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.job_settings import service_url
from dispatcher_gui.model.jobs import JobError, JobUpdate, ProcessMessage, Results
from dispatcher_gui.model.outcomes import Done, Failed
from dispatcher_gui.model.packages import storable
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.secrets import redact

log = logging.getLogger(__name__)
Work = Callable[[Job], object]


def serve(queue: str, work: Work, then: str | None = None) -> None:
    """Calls `work` for each job on `queue`, until Ctrl-C or SIGTERM. An exception fails its job.

    The job then goes to the queue `then`. Without one, its results are stored, which ends it.
    The environment says where things are: DISPATCHER_BUS, DISPATCHER_SERVICE and DISPATCHER_TOKEN.
    """
    logging.basicConfig(format="%(asctime)s %(levelname)-7s %(message)s")
    log.setLevel(logging.INFO)
    logging.getLogger("pika").setLevel(logging.CRITICAL)  # Connection failures are logged here, once.
    home, ca_file = Home(Path.cwd()), os.environ.get("DISPATCHER_CA_FILE", "")
    for name in "BUS", "SERVICE", "TOKEN":
        if not os.environ.get(f"DISPATCHER_{name}", "").strip(" ,"):
            raise SetupError(
                f"A module needs the environment variable DISPATCHER_{name}. See Jobs in the manual."
            )
    try:
        urls = [service_url(url) for url in os.environ["DISPATCHER_SERVICE"].replace(",", " ").split()]
    except ValueError as error:
        raise SetupError(f"DISPATCHER_SERVICE: {error}.") from None
    instances = [
        WebSettings(url=url, token="env:DISPATCHER_TOKEN", ca_file=ca_file, timeout=120) for url in urls
    ]
    client = JobServiceClient(instances, Context(home, Settings(), Spool(tempfile.gettempdir())))
    bus = AmqpClient(BrokerSettings(url="env:DISPATCHER_BUS", ca_file=ca_file), home)
    with closing(client), closing(bus):
        _JobConsumer(bus, client, work, then, _stop_signal()).listen(queue)


def _stop_signal() -> threading.Event:
    """Returns an event that the first signal sets, so that the current job can finish. A second one kills."""
    stopping = threading.Event()

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=stopping.set).start()  # a handler must not wait for the event's lock

    if threading.current_thread() is threading.main_thread():
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, stop)
    return stopping


class _JobConsumer:
    """The loop that takes jobs from a queue, one at a time, and runs the module's function on each."""

    def __init__(
        self,
        bus: AmqpClient,
        client: JobServiceClient,
        work: Work,
        then: str | None,
        stopping: threading.Event,
    ) -> None:
        self._bus, self._client, self._work = bus, client, work
        self._next_queue, self._stopping = then, stopping

    def listen(self, queue: str) -> None:
        last_error = ""
        log.info("Waiting for jobs on %s.", queue)
        while not self._stopping.is_set():
            try:
                if process := self._receive(queue):
                    self._process(process, queue)
                last_error = ""
            except (UnreachableError, SetupError) as error:
                self._bus.close()
                if str(error) != last_error:
                    log.warning("%s Trying again.", redact(str(error)))
                last_error = str(error)
                self._stopping.wait(1)

    def _receive(self, queue: str) -> ProcessMessage | None:
        """Acknowledges before the work is done: RabbitMQ won't wait for days, and Dispatcher has its own timeout."""
        self._bus.count(queue)
        self._bus.listen(queue, lambda: None)
        for received in [*self._bus.get(queue, 1)]:
            process = None
            try:
                message = job_messages.read(ProcessMessage, job_messages.parse(received.body))
                self._client.call(
                    "PATCH", f"/jobs/{UUID(message.job_id)}", JobUpdate(attempt=message.attempt), 0
                )
                process = message
            except (JobError, ValueError) as error:
                log.warning("A message was dropped: %s", error)
            self._bus.acknowledge(received.tag)
            return process
        return None

    def _process(self, process: ProcessMessage, queue: str) -> None:
        with tempfile.TemporaryDirectory(prefix="dispatcher-module-") as folder:
            job = Job(self._client, process, Path(folder), queue)
            try:
                with _heartbeats(job, process.timeout / 3):
                    self._work(job)
                    if not job.has_failed:
                        self._pass_on(job, process)
                        log.info("Finished with %s (job %s).", job.name, job.id)
            except Exception as error:
                reason = redact(explain(error))
                is_unexpected = not isinstance(error, DispatcherError)
                log.error("%s (job %s): %s", job.name, job.id, reason, exc_info=is_unexpected)
                with suppress(JobError):
                    job.fail(reason)

    def _pass_on(self, job: Job, process: ProcessMessage) -> None:
        if self._next_queue:
            notes = {name: storable(str(value)) for name, value in job.notes.items()}
            onward = job_messages.checked(
                ProcessMessage, dict(process) | {"notes": notes, "result": job.results}
            )
            return self._publish(self._next_queue, job_messages.write("process", onward), process.timeout)
        if not any(result.job_id == job.id for result in job.results):
            job.finish()
        latest = {result.job_id: result for result in job.results}
        self._client.call("POST", "/jobs/results", Results(result=[*latest.values()]), process.timeout)
        return None

    def _publish(self, queue: str, body: bytes, timeout: float) -> None:
        for _ in range(int(timeout) + 1):
            try:
                outcome = self._bus.publish(queue, body, create=True, content_type="application/xml")
            except UnreachableError as error:
                reason = str(error)
            else:
                if isinstance(outcome, Done):
                    return
                reason = getattr(outcome, "why", "")
                if isinstance(outcome, Failed):
                    break
            if self._stopping.wait(1):
                break
        raise DispatcherError(reason)


@contextmanager
def _heartbeats(job: Job, interval: float) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(min(interval, 60)):
            with suppress(DispatcherError):  # The function's own next call gets the same error.
                job.progress()

    threading.Thread(target=beat, name="heartbeat", daemon=True).start()
    try:
        yield
    finally:
        done.set()
