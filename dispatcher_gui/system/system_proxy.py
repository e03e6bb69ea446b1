"""The proxy in the settings of Windows or macOS. httpx would use it even for the addresses that it excepts."""

import ipaddress
from contextlib import suppress
from typing import Any
from urllib.request import getproxies, getproxies_environment, proxy_bypass

import httpx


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
        is_direct = _is_this_computer(request.url.host) or proxy_bypass(request.url.host)
        return (self._direct if is_direct or not proxied else proxied).handle_request(request)

    def close(self) -> None:
        for transport in self._direct, *self._by_scheme.values():
            transport.close()


def system_proxy_transport(**options: Any) -> SystemProxyTransport | None:
    """None if the system has no proxy, or if environment variables decide. httpx follows those rightly."""
    proxies = {} if getproxies_environment() else getproxies()
    return SystemProxyTransport(proxies, **options) if proxies else None


def _is_this_computer(host: str) -> bool:
    """Browsers except it without being told."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
