"""The messages of the job service and of the bus, and the faults that a call can end in."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.packages import (
    MOST_KEYS,
    Count,
    Label,
    Name,
    Package,
    ServiceMessage,
    Sha256,
    Words,
    few_keys,
)
from dispatcher_gui.model.packets import State


class Fault(StrEnum):
    """The reason for which a call was refused."""

    UNAUTHORIZED = "Unauthorized"
    MALFORMED = "Malformed"
    TOO_LARGE = "TooLarge"
    UNKNOWN_JOB = "UnknownJob"
    UNKNOWN_PROFILE = "UnknownProfile"
    NO_CONTENT = "NoContent"
    FINISHED = "JobFinished"
    STALE = "StaleAttempt"
    WRONG_STATE = "WrongState"
    KEY_REUSED = "KeyReused"
    UNAVAILABLE = "Unavailable"


class JobError(DispatcherError):
    """A call was refused, and changed nothing."""

    def __init__(self, fault: Fault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


def _from_base64(value: object) -> object:
    if not isinstance(value, str):
        return value
    from base64 import b64decode

    return b64decode("".join(value.split()), validate=True)


Facts = Annotated[dict[Label, Words], Field(max_length=MOST_KEYS), BeforeValidator(few_keys)]
JobId = Annotated[Label, Field(description="The job's UUID.")]
Attempt = Annotated[
    Count | None,
    Field(
        description="The attempt that the process message names. It is needed once the job has been resubmitted."
    ),
]


def facts_of(pairs: Iterable[str]) -> dict[str, str]:
    """Reads the NAME=VALUE pairs of a query or a command line."""
    facts = {}
    for pair in pairs:
        name, is_pair, value = pair.partition("=")
        if not is_pair:
            raise JobError(Fault.MALFORMED, f'Write the fact "{pair[:80]}" as NAME=VALUE.')
        facts[name] = value
    return facts


class IdempotentRequest(ServiceMessage):
    """A request that is safe to repeat with the same idempotency key."""

    idempotency_key: Label | None = Field(
        None, description="It can be given in place of the Idempotency-Key header."
    )

    def keyed(self, header: str | None) -> Self:
        if not (key := (header or "").strip()):
            return self
        if len(key) > 255 or self.idempotency_key not in (None, key):
            raise JobError(Fault.MALFORMED, "Give one idempotency key, of at most 255 characters.")
        return self.model_copy(update={"idempotency_key": key})


class Arrival(IdempotentRequest):
    """What is said of a file as it is handed in."""

    profile: Label | None = Field(
        None, description="The profile that gets the file. Without one, the file is a task packet."
    )
    name: Label | None = None
    origin: Facts = Field({}, description="Templates see these as `origin.NAME`, and modules get them.")


class StartRequest(Arrival):
    """The request that starts a job."""

    packet: str | None = Field(None, description="A task packet's XML.")
    content: Annotated[bytes, BeforeValidator(_from_base64)] | None = Field(
        None, description="A file, in base64."
    )

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if (self.packet is None) == (self.content is None):
            raise ValueError("give either `packet` or `content`")
        return self


class JobUpdate(ServiceMessage):
    """A module's report on a job. An empty one is a heartbeat."""

    attempt: Attempt = None
    progress: float | None = Field(None, ge=0, le=100, description="In per cent.")
    message: Words | None = None
    failure: Name | None = Field(None, description="Why the job has failed. It goes to the error queue.")


class SubJobRequest(IdempotentRequest):
    """The request that opens a sub-job."""

    attempt: Attempt = None
    name: Name = "sub-job"


class Result(ServiceMessage):
    """Ends a job. Its package, if it has one, goes into the catalog."""

    job_id: JobId
    attempt: Attempt = None
    package: Package | None = None


class Results(ServiceMessage):
    """The request that ends one or more jobs."""

    result: list[Result] = Field(min_length=1, fail_fast=True)


class Started(ServiceMessage):
    """The reply to starting a job."""

    job_id: str


class Opened(Started):
    """The reply to opening a sub-job."""

    attempt: int


class Stored(ServiceMessage):
    """The reply to storing results or packages."""

    stored: int = Field(description="How many were new. The others were known already.")


class JobStatus(ServiceMessage):
    """A job's state."""

    job_id: str
    id: int = Field(description="Its number as a packet.")
    parent_job_id: str | None
    profile: str
    name: str
    state: State
    error: str | None
    accepted: datetime
    finished: datetime | None
    attempt: int | None = Field(description="The attempt that a module has, or last had.")
    progress: float | None
    message: str | None
    origin: dict[str, str]


class JobTree(JobStatus):
    """A job with its sub-jobs."""

    sub_job: list["JobTree"]


class JobSearch(ServiceMessage):
    """The request that lists jobs."""

    state: list[State] = Field([], max_length=100, fail_fast=True)
    profile: list[Label] = Field([], max_length=1000, fail_fast=True)
    search: Words = Field("", description="Text in the name or the error.")
    after: Count = Field(0, description="The last `id` of the page before.")
    limit: int = Field(100, ge=1, le=1000)


class ContentLink(ServiceMessage):
    """Where a module can download a job's file."""

    link: str
    size: Count
    sha256: Sha256


class ProcessMessage(ServiceMessage):
    """What modules get from the bus, and pass on."""

    job_id: JobId
    attempt: Count
    name: Name
    timeout: float = Field(gt=0)
    origin: Facts = Field({})
    content: ContentLink
    notes: Facts = Field({})
    result: list[Result] = Field([], fail_fast=True)
