"""The keys of SSH servers, pinned by host and port in the home's known_hosts, in OpenSSH's format."""

import os

from paramiko import HostKeys, PKey
from paramiko.hostkeys import InvalidHostKey

from dispatcher_gui.connectors.remote.settings import RemoteAddress
from dispatcher_gui.model.errors import NewHostError, SetupError, UnreachableError
from dispatcher_gui.model.home import Home


class KnownHost:
    """The trusted host keys of one SSH server."""

    def __init__(self, location: RemoteAddress, home: Home) -> None:
        self._server, self._home, self._path = location.server, home, home.root / "known_hosts"
        self._name = location.host if location.port == 22 else f"[{location.host}]:{location.port}"
        try:
            known = HostKeys(str(self._path) if self._path.exists() else None).lookup(self._name)
        except (OSError, ValueError, InvalidHostKey):
            raise SetupError(
                f"{self._path} can't be read as a list of host keys. Correct or remove it."
            ) from None
        self._keys: dict[str, PKey] = dict(known or {})

    def prefers(self, algorithm: str) -> bool:
        """A server may have keys of several kinds, and must be asked for the one that is pinned."""
        return ("ssh-rsa" if algorithm.startswith("rsa-") else algorithm) in self._keys

    def check(self, key: PKey) -> None:
        if not self._keys:
            raise NewHostError(
                f"{self._server} is a new server, whose host key is {key.fingerprint}. If its owner confirms "
                "that, press Test in the profile and then Trust this server, or run: dispatcher check --trust-host"
            )
        if key not in self._keys.values():
            raise UnreachableError(
                f"The host key of {self._server} has changed to {key.fingerprint}, so this may be another "
                f"server, and nothing was sent to it. If its owner confirms the new key, remove the line for "
                f"{self._name} from {self._path}, and run: dispatcher check --trust-host"
            )

    def pin(self, key: PKey) -> str:
        if self._keys:
            self.check(key)
            return ""
        self._home.create()
        with self._path.open("a+b") as stream:
            stream.seek(max(0, stream.tell() - 1))
            gap = "" if stream.read() in (b"", b"\n") else "\n"
            stream.write(f"{gap}{self._name} {key.get_name()} {key.get_base64()}\n".encode())
            stream.flush()
            os.fsync(stream.fileno())
        return f"The host key of {self._server}, {key.fingerprint}, is trusted from now on."
