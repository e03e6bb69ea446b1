"""The settings that every httpx client shares."""

import logging
from typing import TYPE_CHECKING, Any

from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.home import Home
from dispatcher_gui.system.socket_timeouts import require_minimum_speed
from dispatcher_gui.system.tls import verified_context

if TYPE_CHECKING:
    from http.cookiejar import CookieJar

    import httpx


def open_client(
    ca_file: str,
    home: Home,
    timeout: float,
    key_file: str = "",
    cookies: "CookieJar | None" = None,
    by_proxy: bool = True,
) -> "httpx.Client":
    import httpx

    from dispatcher_gui.system.system_proxy import system_proxy_transport

    logging.getLogger("httpx").setLevel(logging.WARNING)  # it would log each address, secrets and all
    connections: dict[str, Any] = {
        "verify": verified_context(ca_file, home, key_file, for_http=True),
        "limits": httpx.Limits(keepalive_expiry=30),
    }
    try:
        return httpx.Client(
            **connections,
            transport=system_proxy_transport(**connections) if by_proxy else None,
            timeout=timeout,
            cookies=cookies,
            trust_env=by_proxy,
            # The other encodings can swell without bound before a size limit sees them.
            headers={"User-Agent": "Dispatcher", "Accept-Encoding": "gzip"},
            event_hooks={"request": [lambda request: request.extensions.update(trace=_limit_new_socket)]},
        )
    except (ImportError, ValueError, httpx.InvalidURL):  # httpx's message may quote the proxy's password
        raise SetupError(
            "The proxy in HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or the computer's settings can't be used. "
            "Write it as http://host:port, and check NO_PROXY."
        ) from None


def _limit_new_socket(event: str, details: dict[str, Any]) -> None:
    if event == "connection.connect_tcp.complete":
        require_minimum_speed(details["return_value"].get_extra_info("socket"))
