"""The `notify` target."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from dispatcher_gui.connectors.notify.settings import NotifySettings
from dispatcher_gui.formats import registry, text_streams
from dispatcher_gui.model.deliveries import Message, Shipment
from dispatcher_gui.model.errors import DispatcherError, LoginRefusedError, SetupError, problems_raised_by
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.outcomes import Done, Outcome, Retry, Throttled, Unreachable
from dispatcher_gui.model.rates import interval_of
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.system import secrets
from dispatcher_gui.system.logins import LoginUndecided, guard_for
from dispatcher_gui.targets.contract import MessageTarget

LONGEST = 64_000
"""Bytes of a file that becomes a message's text."""


class _Alert(msgspec.Struct, frozen=True):
    """One message to one recipient. The ledger stores it."""

    url: str
    to: str
    title: str
    body: str


class NotifyTarget(MessageTarget[NotifySettings]):
    """Sends a short message for each packet by SMS, Teams, Slack or another service."""

    title = "Text message or chat"
    settings_model = NotifySettings
    _service: Any = None
    """Apprise's object is kept between messages, since it holds the state of Apprise's rate limit."""
    _service_key: tuple[str, str] | None = None

    @property
    def address(self) -> str:
        return ", ".join(map(_shown, self.settings.urls))

    @property
    def interval(self) -> float:
        return interval_of(self.settings.rate)

    def route_settings(self) -> dict[str, Any]:
        keys = {"urls", "timeout", "ca_file"} | ({"rate"} if self.settings.rate else set())
        return self.settings.model_dump(mode="json", include=keys)

    def advice(self) -> list[str]:
        return problems_raised_by(self.test)

    def plan(self, outputs: Sequence[Recipe], fields: Mapping[str, Any]) -> list[Message]:
        settings = self.settings
        texts = tuple(outputs) if settings.convert or settings.template else ()
        for piece in [piece for output in texts for piece in output.pieces]:
            if not registry.can_be_body(registry.output_type(piece)):
                raise DispatcherError('A message can only hold text. Set convert = "asc".')
        title, body = " ".join(render(settings.title, fields).split()), render(settings.body, fields)
        if not body.strip() and not texts:
            title, body = "", title or str(fields.get("name", ""))
        alerts = [_Alert(url, to, title, body) for url in settings.urls for to in self._recipients(fields)]
        return [Message(alert, texts, (_label(alert),), _label(alert), _label(alert)) for alert in alerts]

    def _recipients(self, fields: Mapping[str, Any]) -> list[str]:
        entries = [part.strip() for to in self.settings.to for part in re.split("[,;\n]", render(to, fields))]
        if self.settings.to and not any(entries):
            raise DispatcherError(
                f"`to` came out blank ({', '.join(self.settings.to)}). Fill it in, or use `when` to skip "
                "this target."
            )
        return [*dict.fromkeys(filter(None, entries))] or [""]

    def send(self, shipment: Shipment) -> list[Outcome]:
        from dispatcher_gui.connectors.notify import client

        alert, settings, home = self._alert(shipment), self.settings, self.context.home
        try:
            url, shown = secrets.resolve_url(alert.url, home), _shown(alert.url)
            if self._service_key != (url, alert.to):
                self._service, self._service_key = client.open_service(url, shown, alert.to), (url, alert.to)
            ca_file = str(home.path(settings.ca_file)) if settings.ca_file else ""
            guard, has_secret = guard_for(home, "alerts", "", url), url != alert.url
            with guard.attempt(per_request=True) if has_secret else suppress(LoginUndecided):
                outcome = client.send(
                    self._service, shown, alert.title, alert.body, settings.timeout, ca_file
                )
                if not isinstance(outcome, Done):
                    raise LoginUndecided
        except (SetupError, LoginRefusedError) as error:
            outcome = Unreachable(str(error))
        if isinstance(outcome, Unreachable | Throttled) and len(settings.urls) > 1:
            return [Retry(outcome.why)]  # an outage or a pause would silence the other services too
        return [outcome]

    def _alert(self, shipment: Shipment) -> _Alert:
        alert = msgspec.convert(shipment.request, _Alert)
        if (size := sum([file.size for file in shipment.files])) > LONGEST:
            raise DispatcherError(
                f"The text has {size:,} bytes, and a message may have {LONGEST:,}. Shorten it, or send it by mail."
            )
        parts = [
            alert.body,
            *[text_streams.decode(file, self.context.settings.rules) for file in shipment.files],
        ]
        return msgspec.structs.replace(alert, body="\n".join(filter(None, parts)))

    def describe(self, shipment: Shipment) -> dict[str, str]:
        alert = msgspec.convert(shipment.request, _Alert)
        lines = {"Service": _shown(alert.url), "To": alert.to, "Title": alert.title, "Message": alert.body}
        return {label: value for label, value in lines.items() if value}

    def test(self) -> str:
        from dispatcher_gui.connectors.notify.client import open_service

        fixed = next((to for to in self.settings.to if "{" not in to), "")
        names = []
        for url in self.settings.urls:
            resolved = secrets.resolve_url(url, self.context.home)
            if self.settings.to and not fixed:  # some URLs are only complete with a recipient
                names.append(_shown(url))
            else:
                names.append(str(open_service(resolved, _shown(url), fixed).service_name))
        return (
            f"{', '.join(names)}: the address is valid. The service itself wasn't tried, because that "
            "would send a message."
        )


def _shown(url: str) -> str:
    return secrets.IN_URL.sub(r"\2", url).partition("?")[0]


def _label(alert: _Alert) -> str:
    return f"{alert.to} at {_shown(alert.url)}" if alert.to else _shown(alert.url)
