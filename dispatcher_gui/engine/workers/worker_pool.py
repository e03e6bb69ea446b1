"""Runs conversions in other processes, so that one that hangs, crashes or fills memory fails only its own packet."""

import math
import signal
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import BrokenExecutor, Future
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from dispatcher_gui.engine.workers import worker
from dispatcher_gui.engine.workers.worker_scheduler import WorkerScheduler
from dispatcher_gui.formats.finish import digested_output, finished_output
from dispatcher_gui.model.cores import usable_cores
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.notes import note
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.model.settings import Limits
from dispatcher_gui.model.units import format_duration, format_size
from dispatcher_gui.system.context import Context

if TYPE_CHECKING:
    from dispatcher_gui.engine.profiles import Profile

S = TypeVar("S")
R = TypeVar("R")
Noted = tuple[R | DispatcherError, Sequence[str]]
"""A result or the reason for having none, and the notes that were made on the way."""
_STOPPED_FROM_OUTSIDE = {sign * code for sign in (1, -1) for code in (signal.SIGTERM, signal.SIGINT)}
"""A service manager signals all our processes at once, but a conversion that has begun is still to be finished."""
_USUAL_SUBJECTS_PER_JOB, _MAX_SUBJECTS_PER_JOB = 16, 128
_MAX_BYTES_PER_JOB = 1_000_000


class WorkerPool:
    """The worker processes. They start when they are first needed or expected."""

    def __init__(self, limit: int = 8) -> None:
        cores = usable_cores()
        self.count = min(cores, limit)
        self._scheduler = WorkerScheduler(self.count)

    def expect(
        self, types: Collection[str], steps: Collection[type], limits: Limits, has_templates: bool = False
    ) -> None:
        """Starts the processes now, with these data types and steps loaded, so that the first file needn't wait."""
        self._scheduler.warm_up(worker.prepare, [types, steps, has_templates], limits)

    def expect_profile(self, profile: "Profile", limits: Limits) -> None:
        """Starts none for a profile that neither converts nor has steps."""
        types = {target.convert for target in profile.target_settings} - {""}
        steps = {step.kind for step in profile.pipeline.steps}
        if types or steps:
            self.expect(types, steps, limits, any(target.template for target in profile.target_settings))

    def call(self, function: Callable[..., R], subject: Any, context: Context) -> R:
        """Runs one function in a worker. This is what `Context.isolated` calls."""
        [(result, notes)] = self.start(function, [subject], lambda _: 0, context, may_give_secret=True)()
        if isinstance(result, DispatcherError):
            raise result
        for sentence in notes:
            note(sentence)
        return result

    def start_building(
        self, recipes: Sequence[Recipe], context: Context, with_digests: bool = False
    ) -> Callable[[], list[Noted[File]]]:
        """Returns the function that waits for the files."""
        if with_digests:
            return self.start(digested_output.build, recipes, _size, context)
        unchanged = [finished_output.passes_through(recipe) for recipe in recipes]
        to_build = [
            recipe for recipe, is_unchanged in zip(recipes, unchanged, strict=True) if not is_unchanged
        ]
        wait = self.start(finished_output.build, to_build, _size, context)

        def collect() -> list[Noted[File]]:
            built = iter(wait())
            return [
                (replace(recipe.pieces[0].file, name=recipe.name), ()) if is_unchanged else next(built)
                for recipe, is_unchanged in zip(recipes, unchanged, strict=True)
            ]

        return collect

    def start(
        self,
        function: Callable[..., R],
        subjects: Sequence[S],
        size: Callable[[S], int],
        context: Context,
        may_give_secret: bool = False,
    ) -> Callable[[], list[Noted[R]]]:
        """Begins `function(subject, rules, spool)` for each subject. Each has a `name`, for messages."""
        limits, shared = context.settings.limits, (context.settings.rules, context.spool)
        # Each profile's planner, source and connection has a scratch folder of its own, which tells them apart.
        owner = str(context.spool.folder)
        run = worker.run if may_give_secret else worker.run_to_file

        def submit(job: Sequence[S]) -> "Future[Any]":
            return self._scheduler.submit(owner, run, [function, job, *shared], limits)

        def collect(job: Sequence[S], future: "Future[Any]", may_retry: bool = True) -> list[Noted[R]]:
            self._scheduler.wait_for(future)
            try:
                return [*(future.result() if may_give_secret else worker.results_in(future.result()))]
            except Exception as error:
                is_blameless = getattr(error, "exitcode", None) in _STOPPED_FROM_OUTSIDE
                if (is_blameless or isinstance(error, BrokenExecutor)) and may_retry:
                    return collect(job, submit(job), may_retry=False)
                if len(job) == 1:
                    return [(explain_failure(getattr(job[0], "name", ""), error, limits), ())]
                alone = [([subject], submit([subject])) for subject in job]
                return [result for single, pending in alone for result in collect(single, pending)]

        started = [(job, submit(job)) for job in self._jobs(subjects, size)]
        return lambda: [result for job, future in started for result in collect(job, future)]

    def _jobs(self, subjects: Sequence[S], size: Callable[[S], int]) -> list[list[S]]:
        """Groups small subjects into one job, since sending one to a worker costs more than converting it.

        A worker's share is a few jobs, so that the workers finish at about the same time.
        """
        share = math.ceil(len(subjects) / self.count)
        limit = min(_MAX_SUBJECTS_PER_JOB, share, max(_USUAL_SUBJECTS_PER_JOB, math.ceil(share / 4)))
        jobs: list[list[S]] = []
        job_bytes = 0
        for subject in subjects:
            job_bytes += size(subject)
            if not jobs or len(jobs[-1]) >= limit or job_bytes > _MAX_BYTES_PER_JOB:
                jobs.append([])
                job_bytes = size(subject)
            jobs[-1].append(subject)
        return jobs

    def close(self) -> None:
        self._scheduler.close()


def _size(recipe: Recipe) -> int:
    return sum([piece.file.size for piece in recipe.pieces])


def explain_failure(name: str, error: Exception, limits: Limits) -> DispatcherError:
    if isinstance(error, TimeoutError):
        problem, key = f"took longer than {format_duration(limits.conversion_time)}", "conversion_time"
    elif getattr(error, "exitcode", None) == worker.OUT_OF_MEMORY:
        problem, key = (
            f"needed more than {format_size(limits.conversion_memory)} of memory",
            "conversion_memory",
        )
    else:
        return DispatcherError(
            f"The conversion for {name} crashed ({error}). The original file may be damaged."
        )
    return DispatcherError(
        f"The conversion for {name} {problem}. If that is to be expected, raise {key} under [limits]."
    )
