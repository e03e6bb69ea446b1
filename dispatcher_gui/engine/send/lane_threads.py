"""The threads of one lane. They are not the scheduler's, so a server that hangs holds up nothing else."""

import threading
import time
from collections.abc import Callable

from dispatcher_gui.engine.profile_state import ProfileState
from dispatcher_gui.engine.scheduler.contract import Task, TaskKind
from dispatcher_gui.engine.scheduler.thread_pool import RETRY_SECONDS, log_error
from dispatcher_gui.engine.send.lane_traits import LaneTraits

_IDLE_SECONDS = 2
_INVITE_SECONDS = 2


class LaneThreads:
    """The task that drains a lane. Its threads call `step` until that returns False, and end when they have been idle.

    `on_drained` is called at the end of a task that another instance may take next.
    """

    def __init__(
        self,
        state: ProfileState,
        lane: int,
        traits: LaneTraits,
        step: Callable[[], bool],
        on_drained: Callable[[], None],
    ) -> None:
        self._engine, self._key, self._traits = state.engine, state.key, traits
        self._step, self._on_drained = step, on_drained
        lock = threading.Lock()
        self._changed, self._drained = threading.Condition(lock), threading.Condition(lock)
        self._threads: list[threading.Thread] = []
        self._idle = 0
        self._woken = False
        self._deadline = self._next_invitation = 0.0
        self.task = Task(
            TaskKind.SEND,
            str(lane),
            self._begin,
            lambda: traits.runs_here,
            lambda: traits.is_exclusive,
            self._wait_until_drained,
        )

    @property
    def are_all_busy(self) -> bool:
        return len(self._threads) - self._idle >= self._traits.max_threads

    @property
    def is_out_of_time(self) -> bool:
        """Whether the task has had its share of an exclusive lane, and is to claim nothing more."""
        return time.monotonic() > self._deadline and self._traits.is_exclusive

    def wake(self) -> None:
        """Has the lane drained, by the threads that are at it already or else by any instance."""
        with self._changed:
            if len(self._threads) > self._idle:
                self._wake_a_thread()
                return
        self.submit()

    def submit(self) -> None:
        self._engine.scheduler.submit(self.task)

    def wake_after(self, seconds: float) -> None:
        self._engine.scheduler.run(self.wake, max(seconds, 0.001))

    def invite_others(self) -> None:
        """Has another instance join in. It may not have the lane open yet."""
        if time.monotonic() > self._next_invitation:
            self._next_invitation = time.monotonic() + _INVITE_SECONDS
            self._engine.tell_others()
        self.submit()

    def _begin(self) -> None:
        with self._changed:
            self._deadline = time.monotonic() + self._engine.scheduler.task_seconds
            self._wake_a_thread()

    def _wake_a_thread(self) -> None:
        self._woken = True
        if self._idle:
            self._changed.notify()
        elif len(self._threads) < self._traits.max_threads and not self._engine.stopping.is_set():
            self._threads.append(threading.Thread(target=self._work, name="lane", daemon=True))
            self._threads[-1].start()

    def _wait_until_drained(self) -> None:
        with self._drained:
            self._drained.wait_for(
                lambda: not self._threads or (len(self._threads) == self._idle and not self._woken)
            )
        self._on_drained()

    def join(self) -> None:
        with self._changed:
            self._changed.notify_all()
            threads = [*self._threads]
        for thread in threads:
            thread.join()

    def _work(self) -> None:
        while self._wait_for_work():
            try:
                while self._step():
                    pass
            except Exception as error:
                log_error(error, self._key)
                self.wake_after(RETRY_SECONDS)

    def _wait_for_work(self) -> bool:
        """False if the calling thread is to end."""
        stopping = self._engine.stopping
        with self._changed:
            self._idle += 1
            self._drained.notify()
            self._changed.wait_for(lambda: self._woken or stopping.is_set(), _IDLE_SECONDS)
            self._idle -= 1
            has_work = self._woken and len(self._threads) <= self._traits.max_threads
            self._woken = False
            if not has_work:
                self._threads.remove(threading.current_thread())
                self._drained.notify()
                if len(self._threads) >= self._traits.max_threads and not stopping.is_set():
                    # This thread was surplus after an edit, so another must get the wake-up that it took.
                    self._woken = True
                    self._changed.notify()
            return has_work
