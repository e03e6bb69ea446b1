"""A mail server's replies, and which of them are about the sender's account and not about the mail."""

import re
from typing import NamedTuple

from dispatcher_gui.model.outcomes import Failed, Outcome, Retry, Throttled, Unreachable

CLOSING = 421
_LOGIN_NEEDED = 530
_QUOTA = re.compile(
    r"""5\d\d\ 5\.4\.5\b                                   # Gmail's daily limit
    | 5\d\d\ .*(sending|relay)\ (limit|quota)\ exceeded    # the same, for Google's relay service
    | 5\d\d\ .*SubmissionQuotaExceeded                     # Microsoft 365's recipients for a day
    | 5\d\d\ .*STOREDRV\.Submission.*QuotaExceeded         # the sender's own mailbox there is full
    | 5\d\d\ 5\.2\.25[1-5]\b                               # it has barred the sender for a while
    | 454\ .*daily\ message\ quota                         # Amazon SES
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Other servers give 5.7.30 to one mail, for DKIM or REQUIRETLS. Postfix gives 454 for one recipient.
_NO_PASSWORDS = re.compile(
    r"5\d\d 5\.7\.30\b(?!.*(DKIM|REQUIRETLS))|5\d\d .*basic authentication is disabled", re.IGNORECASE
)
_THROTTLING = re.compile(r"421|432|454(?!.*relay access denied)|451 4\.7\.500\b", re.IGNORECASE)
SIGN_IN = (
    "It doesn't accept passwords. Remove `host` under [mail], and then sign in under Account in Settings, "
    "or with dispatcher secret sign-in"
)


class SmtpReply(NamedTuple):
    """One reply. Code 0 stands for a lost connection, and its text then says how it was lost."""

    code: int
    text: bytes

    def __str__(self) -> str:
        return " ".join([str(self.code), *self.text[:400].decode(errors="replace").split()])

    @property
    def accepts(self) -> bool:
        return 200 <= self.code < 300

    @property
    def too_many_recipients(self) -> bool:
        """RFC 5321 4.5.3.1.10. An extended code x.2.y is about the mailbox instead."""
        return self.code in (452, 552) and self.text[1:4] != b".2."

    @property
    def throttles(self) -> bool:
        return bool(_THROTTLING.match(str(self)))

    @property
    def is_quota(self) -> bool:
        return bool(_QUOTA.match(str(self)))

    @property
    def wants_sign_in(self) -> bool:
        return bool(_NO_PASSWORDS.match(str(self)))

    @property
    def refuses_login(self) -> bool:
        """For an answer to AUTH: whether the server may count it against the account."""
        if self.code >= 500:
            return not self.is_quota
        # Some servers give 454 to a wrong password. RFC 4954 keeps it for a "temporary authentication failure".
        return bool(re.search(rb"(?i)authentication failed|password", self.text))


def outcome_of_refusal(reply: SmtpReply, server: str, what: str) -> Outcome:
    """`what` names the sender, a recipient or the message."""
    if reply.code == 0:
        return Retry(f"{server} gave no answer about {what}: it {reply.text.decode()}")
    if reply.code == _LOGIN_NEEDED:
        return Unreachable(
            f"{server} wants a login or encryption: {reply}. "
            "Check the user name, the password and the encryption under [mail]."
        )
    if reply.wants_sign_in:
        return Unreachable(f"{server} refused the login: {reply} {SIGN_IN}")
    if reply.is_quota:
        return Unreachable(
            f"{server} says that this account has reached a limit: {str(reply).rstrip('.')}. The mail "
            "waits, and is sent once the server accepts mail again."
        )
    if reply.throttles:
        return Throttled(f"{server} asks for mail to come more slowly: {reply}")
    if reply.code >= 500:
        return Failed(f"{server} refused {what}: {reply}")
    return Retry(f"{server} refused {what} for now: {reply}")
