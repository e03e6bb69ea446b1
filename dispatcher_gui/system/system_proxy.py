"""The proxy in the settings of Windows or macOS. httpx would use it even for the addresses that it excepts."""

from typing import Any
from urllib.request import getproxies, getproxies_environment, proxy_bypass

import httpx

from dispatcher_gui.model.hosts import is_loopback


class SystemProxyTransport(httpx.BaseTransport):
    """A transport that sends each request through the system's proxy, or directly if its host is excepted."""

    def __init__(self, proxies: dict[str, str], **options: Any) -> None:
        self._direct = httpx.HTTPTransport(**options)
        self._by_scheme: dict[str, httpx.BaseTransport] = {
            scheme: httpx.HTTPTransport(proxy=proxies[scheme], **options)
            for scheme in ("http", "https")
            if scheme in proxies
        }

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        proxied = self._by_scheme.get(request.url.scheme)
        # Browsers except this computer without being told.
        is_direct = is_loopback(request.url.host) or proxy_bypass(request.url.host)
        return (self._direct if is_direct or not proxied else proxied).handle_request(request)

    def close(self) -> None:
        for transport in self._direct, *self._by_scheme.values():
            transport.close()


def system_proxy_transport(**options: Any) -> SystemProxyTransport | None:
    """None if the system has no proxy, or if environment variables decide. httpx follows those rightly."""
    proxies = {} if getproxies_environment() else getproxies()
    return SystemProxyTransport(proxies, **options) if proxies else None
