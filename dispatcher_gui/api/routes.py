"""The job service's routes. Their docstrings are published in its OpenAPI description."""

from collections.abc import Callable, Iterator
from importlib.metadata import version
from threading import Event
from typing import Annotated, Any
from urllib.parse import quote

from anyio import CapacityLimiter, from_thread, to_thread
from fastapi import APIRouter, Body, Depends, FastAPI, Header, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse
from starlette.concurrency import run_in_threadpool

from dispatcher_gui.api import soap
from dispatcher_gui.api.metrics import exposition
from dispatcher_gui.api.middleware import UPLOAD, RequestGuard, ServiceAccess
from dispatcher_gui.engine.jobs import JobOperations
from dispatcher_gui.formats.xml import job_messages
from dispatcher_gui.model.corrections import Decision
from dispatcher_gui.model.jobs import (
    Arrival,
    Fault,
    JobError,
    JobSearch,
    JobStatus,
    JobTree,
    JobUpdate,
    Opened,
    Results,
    Started,
    StartRequest,
    Stored,
    SubJobRequest,
    facts_of,
)
from dispatcher_gui.model.packages import ContainingPackage, Packages, ServiceMessage

_BYTES = "application/octet-stream"
_MAX_UPLOAD_THREADS = 200


class Refusal(ServiceMessage):
    """The body of a refused call."""

    fault: Fault
    message: str


async def _jobs(request: Request) -> JobOperations:
    jobs: JobOperations = request.scope["jobs"]
    return jobs


Jobs = Annotated[JobOperations, Depends(_jobs)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        description="If you repeat a request with the same key, you get the same job.",
    ),
]
router = APIRouter(responses={"default": {"model": Refusal, "description": "Refused. Nothing has changed."}})


def _binary_content(media_type: str) -> dict[str, Any]:
    return {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}


@router.post("/jobs", operation_id="startJob", status_code=201)
async def start_job(jobs: Jobs, start: StartRequest, key: IdempotencyKey = None) -> Started:
    """Takes a task packet, or a file for a profile. It is safe once this answers."""
    return await run_in_threadpool(jobs.start, start.keyed(key))


@router.post(
    UPLOAD, operation_id="uploadJob", status_code=201, openapi_extra={"requestBody": _binary_content(_BYTES)}
)
async def upload_job(
    jobs: Jobs,
    request: Request,
    profile: str | None = None,
    name: str | None = None,
    origin: Annotated[list[str] | None, Query(description="Each is NAME=VALUE.")] = None,
    key: IdempotencyKey = None,
) -> Started:
    """As startJob, with the file itself as the body, however large."""
    values = {**request.query_params, "profile": profile, "name": name, "origin": facts_of(origin or ())}
    size = int(request.headers.get("content-length", 0))
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise JobError(Fault.MALFORMED, "Send the file itself as the body, and not as a form.")
    arrival = job_messages.checked(Arrival, values).keyed(key)
    # Slow uploads have threads of their own, or they would keep modules' heartbeats waiting.
    threads = request.app.state.uploads
    return await to_thread.run_sync(jobs.upload, arrival, _chunks(request), size, limiter=threads)


def _chunks(request: Request) -> Iterator[bytes]:
    stream = request.stream()

    async def next_chunk() -> bytes | None:
        return await anext(stream, None)

    return iter(lambda: from_thread.run(next_chunk), None)


@router.get("/jobs", operation_id="listJobs")
def list_jobs(jobs: Jobs, search: Annotated[JobSearch, Query()]) -> list[JobStatus]:
    """Oldest first, a page at a time."""
    return jobs.find(search)


@router.post("/jobs/results", operation_id="storeProcessingResultsAndFinalizeJobs")
def store_results(jobs: Jobs, results: Results) -> Stored:
    """Stores all the results or none, and ends their jobs. Storing one again changes nothing."""
    return jobs.finalize(results)


@router.get("/jobs/{job}", operation_id="getJob")
def get_job(jobs: Jobs, job: str) -> JobStatus:
    return jobs.read(job)


@router.patch("/jobs/{job}", operation_id="updateJob", status_code=204)
def update_job(jobs: Jobs, job: str, update: Annotated[JobUpdate | None, Body()] = None) -> None:
    """Progress, a message or a failure. Any call is also the job's heartbeat."""
    jobs.update(job, update or JobUpdate())


@router.post("/jobs/{job}/sub-jobs", operation_id="prepareSubJob", status_code=201)
def prepare_sub_job(
    jobs: Jobs, job: str, sub_job: Annotated[SubJobRequest | None, Body()] = None, key: IdempotencyKey = None
) -> Opened:
    """Opens a job under this one, which then ends only when that has."""
    return jobs.prepare_sub_job(job, (sub_job or SubJobRequest()).keyed(key))


@router.post("/jobs/{job}/resubmit", operation_id="resubmitJob")
def resubmit_job(jobs: Jobs, job: str, changed: Decision | None = None) -> JobStatus:
    """`changed` says what is to become of parts that have changed since they were delivered."""
    return jobs.resubmit(job, changed)


@router.get("/jobs/{job}/tree", operation_id="getJobTree")
def get_job_tree(jobs: Jobs, job: str) -> JobTree:
    return jobs.tree(job)


@router.get(
    "/jobs/{job}/content",
    operation_id="getJobContent",
    response_class=Response,
    responses={200: _binary_content(_BYTES)},
)
def get_job_content(
    jobs: Jobs, job: str, attempt: Annotated[int | None, Query(ge=0, lt=2**62)] = None
) -> Response:
    """The file that was handed in, or with `attempt` the one that was made for that module."""
    file = jobs.content(job, attempt)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}"}
    if file.path:
        return FileResponse(file.path, headers=headers, media_type=_BYTES)
    return Response(file.read(), headers=headers, media_type=_BYTES)


@router.get("/catalog/holders", operation_id="findHolders")
def find_holders(
    jobs: Jobs, file: Annotated[str, Query(description="A name, SHA-256, SHA-1 or MD5.")]
) -> list[ContainingPackage]:
    """The packages that hold this file."""
    return jobs.holders(file)


@router.post(
    "/catalog/packages",
    operation_id="feedCatalog",
    openapi_extra={"requestBody": _binary_content("application/xml")},
)
async def feed_catalog(jobs: Jobs, request: Request) -> Stored:
    """Takes a `packages` document from another site."""
    body = await request.body()
    return await run_in_threadpool(
        lambda: jobs.receive(job_messages.read(Packages, job_messages.parse(body)))
    )


@router.get("/health", operation_id="health")
def health(jobs: Jobs) -> dict[str, str]:
    """Refuses while the ledger can't be read or the disk is nearly full."""
    jobs.check_health()
    return {"status": "ok"}


@router.get("/metrics", operation_id="metrics", response_class=PlainTextResponse)
def metrics(jobs: Jobs) -> Response:
    """For Prometheus."""
    return Response(exposition(jobs.figures()), media_type="text/plain; version=0.0.4")


@router.post("/soap", include_in_schema=False)
async def call_in_soap(jobs: Jobs, request: Request) -> Response:
    body, key = await request.body(), request.headers.get("idempotency-key")
    return Response(await run_in_threadpool(soap.answer, jobs, body, key), media_type=soap.MEDIA_TYPE)


@router.get("/soap", include_in_schema=False)
def describe_soap(jobs: Jobs, request: Request) -> Response:
    base = jobs.settings.api.url or str(request.base_url).rstrip("/")
    return Response(soap.wsdl(f"{base}/soap"), media_type=soap.MEDIA_TYPE)


async def _refuse_invalid(request: Request, error: Any) -> Response:
    problems = error.errors()
    if any(isinstance(problem.get("input"), bytes) and problem["loc"] == ("body",) for problem in problems):
        raise JobError(Fault.MALFORMED, "Send the message as JSON, with `Content-Type: application/json`.")
    raise job_messages.malformed(problems)


async def _refuse_unreadable(request: Request, error: Any) -> Response:
    raise JobError(Fault.MALFORMED, "The message can't be read as JSON in UTF-8.")


def application(get_access: Callable[[], ServiceAccess], closed: Event) -> FastAPI:
    """Once `closed` is set, calls that are still arriving are refused."""
    # The pages that FastAPI offers for browsing would load scripts from elsewhere.
    app = FastAPI(title="Dispatcher jobs", version=version("dispatcher-gui"), docs_url=None, redoc_url=None)
    app.include_router(router)
    app.state.uploads = CapacityLimiter(_MAX_UPLOAD_THREADS)
    app.add_middleware(RequestGuard, get_access=get_access, closed=closed)
    app.add_exception_handler(RequestValidationError, _refuse_invalid)
    app.add_exception_handler(400, _refuse_unreadable)
    describe = app.openapi

    def with_the_token() -> dict[str, Any]:
        description = describe()
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return description | {"security": [{"token": []}]}

    app.openapi = with_the_token  # type: ignore[method-assign]
    return app
