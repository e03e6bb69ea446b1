"""Encrypts, signs and opens OpenPGP files. The library works from disk to disk, since they may be large."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pysequoia

from dispatcher_gui.formats.openpgp import keys
from dispatcher_gui.model.errors import DiskError, DispatcherError
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.recipes import KeyFile

# The library raises `RuntimeError` for everything, so only its words tell the causes apart.
_NO_KEY, _BAD_SIGNATURE, _MALFORMED = (
    "No key to decrypt",
    "Signature verification failed",
    "Malformed Message",
)
_DISK_FULL = "(os error 28)", "(os error 112)"


def encrypted_or_signed(
    file: File, name: str, recipients: Sequence[KeyFile], signer: KeyFile | None, spool: Spool
) -> File:
    for recipient in recipients:
        keys.require_usable(recipient, "encrypt")
    if signer:
        keys.require_usable(signer, "sign")
    signing_key = keys.signer(signer) if signer else None
    certificates = [each for recipient in recipients for each in keys.certificates(recipient)]

    def write(source: Path, result: Path) -> None:
        if signing_key and not certificates:
            pysequoia.sign_file(signing_key, source, result, armor=False)
        else:
            pysequoia.encrypt_file(source, result, certificates, signing_key, armor=False)

    try:
        return _transformed(file, name, write, spool)
    except RuntimeError as error:
        raise DispatcherError(f"{name} can't be made with these keys: {_reason(error)}.") from None


def decrypted(
    file: File, name: str, key: KeyFile | None, password: str, signers: Sequence[KeyFile], spool: Spool
) -> File:
    """With no key, `password` is that of the file itself. With `signers`, one of them must have signed it."""
    for signer in signers:
        keys.require_usable(signer, "sign")
    trusted = [each for signer in signers for each in keys.certificates(signer)]
    store = (lambda _: trusted) if trusted else None
    for decryptor in keys.decryptors(key) if key else [None]:
        passwords = [] if key else [password]
        write = partial(pysequoia.decrypt_file, decryptor=decryptor, store=store, passwords=passwords)
        try:
            return _transformed(file, name, write, spool)
        except RuntimeError as error:
            if _NO_KEY not in _reason(error):
                raise _refusal(file, _reason(error), signers) from None
    if key:
        raise DispatcherError(
            f"{file.name} was not encrypted for the key in {key.name}. Give its sender your current public key."
        )
    raise DispatcherError(f"The password doesn't open {file.name}. If it was encrypted for a key, set `key`.")


def _refusal(file: File, reason: str, signers: Sequence[KeyFile]) -> DispatcherError:
    if _BAD_SIGNATURE in reason:
        names = " or ".join(signer.name for signer in signers)
        return DispatcherError(
            f"{file.name} has no valid signature by the key in {names}. It is unsigned, was signed by "
            "someone else or with SHA-1, or was changed afterwards."
        )
    if _MALFORMED in reason:
        return DispatcherError(
            f"{file.name} is compressed with bzip2, which Dispatcher can't open, or else is damaged. Have it "
            "sent again with zip compression: in GnuPG, that is `--compress-algo zip`."
        )
    return DispatcherError(f"{file.name} is damaged or cut short ({reason}). Have it sent again.")


def _transformed(file: File, name: str, write: Callable[[Path, Path], object], spool: Spool) -> File:
    """The result is only taken once the library has ended, since it checks a message's integrity last."""
    with TemporaryDirectory(dir=spool.folder) as folder, _disk_errors(name):
        source, result = Path(file.path or Path(folder, "source")), Path(folder, "result")
        if not file.path:
            source.write_bytes(file.read())
        write(source, result)
        spool.check_size(name, result.stat().st_size)
        with result.open("rb") as stream:
            return spool.copy(name, stream)


@contextmanager
def _disk_errors(name: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if any(code in str(error) for code in _DISK_FULL):
            raise DiskError(
                f"{name} can't be stored: the disk with Dispatcher's spool folder is full. Make room on it."
            ) from None
        raise


def _reason(error: RuntimeError) -> str:
    """Its further lines are a Rust backtrace."""
    return str(error).partition("\n")[0].removesuffix(".")
