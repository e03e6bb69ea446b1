"""The Jinja environment for field templates, which run in the engine's own threads and so need a time limit."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from typing import Any

from jinja2 import nodes, pass_context

from dispatcher_gui.model.sandbox import Sandbox
from dispatcher_gui.model.time_limits import TimeLimit

MOST_SECONDS = 2.0
"""The processor time that filling in one template may take, as docs/reference/settings.md states."""
_LOOP_FILTER = "timed loop"
"""No template can spell this name."""


class TimedTemplate:
    """A field template that looks at the time at each turn of a loop, each call and each filter.

    One that has none of those can't take long, and never looks.
    """

    def __init__(self, text: str, finalize: Callable[[object], str]) -> None:
        self._limit, self._run = TimeLimit(MOST_SECONDS), threading.local()
        environment = _CheckingSandbox(self._check_time, finalize=finalize)
        tree = environment.parse(text)
        for loop in [*tree.find_all(nodes.For)]:
            loop.iter = nodes.Filter(loop.iter, _LOOP_FILTER, [], [], None, None, lineno=loop.lineno)
        self._run.end = None  # compiling already runs the filters that have constant arguments
        self._template = environment.from_string(tree.set_environment(environment))  # type: ignore[arg-type]
        # Each rendering copies the globals, which is slow for the chain of maps that Jinja keeps them in.
        self._template.globals = dict(self._template.globals)

    def render(self, fields: Mapping[str, Any]) -> str:
        self._run.end = None
        return self._template.render(fields)

    def _check_time(self) -> None:
        """Goes by this thread's processor time, so that neither a busy computer nor a slow keyring counts."""
        now = time.thread_time()
        if self._run.end is None:
            self._run.end = now + self._limit.seconds
        elif now > self._run.end:
            self._limit.note_overrun()
            raise TimeoutError("it takes too long. Simplify it, or move the work to a template file")


class _CheckingSandbox(Sandbox):
    """Calls `check` wherever a template can repeat work."""

    def __init__(self, check: Callable[[], None], **options: Any) -> None:
        super().__init__(**options)
        self._check = check
        self.filters.update({name: self._checked(function) for name, function in self.filters.items()})
        self.filters[_LOOP_FILTER] = pass_context(lambda _, items: self._each(items))
        del self.globals["lipsum"]  # one call of it can run for hours

    def call(self, context: Any, function: Any, /, *given: Any, **named: Any) -> Any:
        self._check()
        return super().call(context, function, *given, **named)

    def _checked(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def checked(*given: Any, **named: Any) -> Any:
            self._check()
            result = function(*given, **named)
            return self._each(result) if isinstance(result, Iterator) else result

        return checked

    def _each(self, items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self._check()
            yield item
