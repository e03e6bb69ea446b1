"""TLS that always verifies the certificate and the host's name, and messages about failed connections."""

import os
import socket
import ssl
import sys
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from pydantic import Field

from dispatcher_gui.model.errors import SetupError, explain
from dispatcher_gui.model.forms import RARE, FilePath
from dispatcher_gui.model.home import Home
from dispatcher_gui.system.socket_timeouts import MinimumSpeedTlsSocket

HUNG_UP = (
    "closed the connection. Check that it is running, and that the port and the encryption are the ones "
    "that it uses."
)
_ABOUT_OUR_CERTIFICATE = (
    "TLSV13_ALERT_CERTIFICATE_REQUIRED",
    "TLSV1_ALERT_UNKNOWN_CA",
    "SSLV3_ALERT_BAD_CERTIFICATE",
    "SSLV3_ALERT_CERTIFICATE_EXPIRED",
    "SSLV3_ALERT_CERTIFICATE_REVOKED",
)
_Version = tuple[Path, int] | None
"""A file with its modification time, so that a changed file gets a new context."""
KeyFile = Annotated[
    FilePath,
    RARE,
    Field(
        title="Client certificate",
        description="Choose a PEM file with a certificate and its unencrypted key.",
    ),
]


def verified_context(ca_file: str, home: Home, key_file: str = "", for_http: bool = False) -> ssl.SSLContext:
    """Trusts this computer's authorities, and any in `ca_file`. The context may be shared, so don't change it.

    httpx sets its context's protocol to HTTP, which a mail server would refuse, so `for_http` gives a separate one.
    """
    authority, key = _version("ca_file", ca_file, home), _version("key_file", key_file, home)
    if _openssl_has_the_authorities():
        return _openssl_context(authority, key, for_http)
    from dispatcher_gui.system.system_trust import system_context

    return _with_files(system_context(), authority, key)


def _openssl_has_the_authorities() -> bool:
    """Where OpenSSL has them, as on most Linux, truststore would only make it read them again for each handshake.

    That takes 19 ms, and FTPS has a handshake for each file.
    """
    return sys.platform not in ("win32", "darwin") and ssl.get_default_verify_paths().cafile is not None


def _version(key: str, written: str, home: Home) -> _Version:
    if not written:
        return None
    try:
        with open(path := home.path(written), "rb") as file:
            return path, os.fstat(file.fileno()).st_mtime_ns
    except OSError as error:
        raise SetupError(f"{key}: {path} can't be read: {error.strerror}.") from None


@lru_cache(maxsize=16)
def _openssl_context(authority: _Version, key: _Version, for_http: bool) -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 its strict checks refuse many companies' own authorities.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # ca_file may hold an issuing authority alone
    context.load_default_certs()
    context.sslsocket_class = MinimumSpeedTlsSocket
    return _with_files(context, authority, key)


def _with_files(context: ssl.SSLContext, authority: _Version, key: _Version) -> ssl.SSLContext:
    try:
        if authority:
            message = f"ca_file: {authority[0]} holds no certificate. It must be in PEM form."
            context.load_verify_locations(authority[0])
        if key:
            message = (
                f"key_file: {key[0]} must be a readable PEM file with a certificate and its unencrypted key."
            )
            context.load_cert_chain(key[0], password="")  # or OpenSSL would ask at the terminal
    except OSError:
        raise SetupError(message) from None
    return context


def why_unreachable(error: BaseException, otherwise: str = "") -> str:
    """Ends a sentence that starts with a server's name. It looks through the errors that libraries wrap."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            detail = getattr(cause, "verify_message", None) or str(cause)  # truststore doesn't always set it
            return (
                f"has a certificate that can't be trusted ({detail.rstrip('.')}). Check the server's name. "
                "If your firm issues its own certificates, set `ca_file` to the certificate of its "
                "authority."
            )
        if isinstance(cause, ssl.SSLEOFError | ConnectionResetError | BrokenPipeError | EOFError):
            return HUNG_UP
        if isinstance(cause, ssl.SSLError) and cause.reason in _ABOUT_OUR_CERTIFICATE:
            return f"refused the login ({cause.reason}). Check the client certificate in key_file."
        if isinstance(cause, ssl.SSLError):
            return (
                f"didn't agree on encryption ({cause.reason}). Check that the port and the encryption are "
                "the ones that it uses."
            )
        if isinstance(cause, TimeoutError):
            return (
                "didn't answer in time. Check that it is running, and that the port and the encryption are "
                "the ones that it uses."
            )
        if isinstance(cause, socket.gaierror):
            return "can't be found by that name. Check its spelling, and this computer's network."
        if isinstance(cause, ConnectionRefusedError):
            return "refused the connection. Check that it is running, and that the port is right."
        cause = cause.__cause__ or cause.__context__
    return otherwise or f"can't be reached ({explain(error)})."
