"""TLS that always verifies the certificate and the host's name, and words for why a connection failed."""

import socket
import ssl
from functools import lru_cache
from pathlib import Path

from dispatcher_gui.model.errors import SetupError, explain
from dispatcher_gui.model.home import Home


def verified_context(ca_file: str, home: Home) -> ssl.SSLContext:
    """Trusts this computer's authorities, and any in `ca_file`. It is shared: don't change it."""
    if not ca_file:
        return _context(None, 0)
    path = home.path(ca_file)
    try:
        return _context(path, path.stat().st_mtime_ns)
    except ssl.SSLError:
        raise SetupError(f"ca_file: {path} holds no certificate. It must be in PEM form.") from None
    except OSError as error:
        raise SetupError(f"ca_file: {path} can't be read: {error.strerror}.") from None


@lru_cache(maxsize=16)
def _context(ca_file: Path | None, modified: int) -> ssl.SSLContext:
    # Kept, because loading the authorities costs more than a handshake.
    context = ssl.create_default_context()
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


def why_unreachable(error: BaseException) -> str:
    """Ends a sentence that starts with a server's name. It looks through the errors that libraries wrap."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return (
                f"has a certificate that can't be trusted ({cause.verify_message.rstrip('.')}). Check the "
                "server's name. If your firm issues its own certificates, set ca_file to its authority's."
            )
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
            return (
                f"didn't agree on encryption ({cause.reason}). Check that the port and the encryption match."
            )
        if isinstance(cause, TimeoutError):
            return (
                "didn't answer in time. Check that it is running, and that the port and the encryption match."
            )
        if isinstance(cause, socket.gaierror):
            return "can't be found by that name. Check its spelling, and this computer's network."
        if isinstance(cause, ConnectionRefusedError):
            return "refused the connection. Check that it is running, and the port."
        cause = cause.__cause__ or cause.__context__
    return f"can't be reached ({explain(error)})."
