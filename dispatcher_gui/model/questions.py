"""A question as a recipe declares it. profiles/README.md describes the keys."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from dispatcher_gui.model.forms import Section, listed

QuestionKind = Literal[
    "text",
    "number",
    "flag",
    "addresses",
    "password",
    "folder",
    "sample",
    "list",
    "letterhead",
    "picture",
    "public_key",
    "file",
    "field",
    "column",
    "printer",
    "database",
    "query",
    "shares",
    "encryption",
    "sign_in",
    "mail",
]
Answers = Mapping[str, Any]
"""By each question's key. A question that was left blank has no entry."""
Texts = Annotated[tuple[str, ...], BeforeValidator(listed)]


class Question(Section):
    """One thing that a recipe asks, and where in the profile its answer goes."""

    key: str
    kind: QuestionKind = "text"
    label: str = ""
    help: str = ""
    page: str = ""
    """The title of a new page, which starts with this question."""
    optional: bool = False
    rare: bool = False
    default: Any = None
    when: str = ""
    """The key of a question that must have an answer for this one to be asked."""
    unless: str = ""
    """The key of one that must have none."""
    of: str = "sample"
    """The question whose file a field or a column is in."""
    like: Texts = ()
    """What such a field or column is usually called, the likeliest first."""
    inside: str = ""
    """A folder inside the watched one, to suggest."""
    sets: Texts = ()
    suffix: str = ""
    value: Any = True
    """What a ticked flag sets."""
    replaces: str = ""
    renames: str = ""
    otherwise: str = "''"
    """The formula of a renamed column that the user's table doesn't have."""
    drops: Texts = ()
    if_blank: Mapping[str, str] = {}
    if_ticked: Mapping[str, str] = {}
    """The texts of the profile that a ticked flag replaces, each with its new text."""
    tests: str = ""

    @property
    def is_required(self) -> bool:
        return not self.optional and self.kind != "flag"


def mail_account(asked: Question) -> list[Question]:
    """The questions that one of the kind `mail` stands for."""
    account = Question(
        key="mail_account",
        kind="sign_in",
        label="Mail account",
        help="For any other kind of account, fill in the boxes below. The account is kept in Settings, for "
        "all profiles.",
        page=asked.page,
        optional=True,
        sets=("settings.account",),
    )
    server = [
        Question(
            key="mail_sender",
            label="Send from",
            help="Your firm's mail address.",
            optional=asked.optional,
            sets=("settings.mail.sender",),
        ),
        Question(
            key="mail_host",
            label="Mail server",
            help="Such as smtp.example.com, or with its port, smtp.example.com:465.",
            optional=asked.optional,
            sets=("settings.mail.host",),
            tests="" if asked.optional else "targets.email",
        ),
        Question(
            key="mail_password",
            kind="password",
            label="Mail password",
            help="Leave it blank if the server needs none.",
            optional=True,
            sets=("settings.mail.password",),
        ),
        Question(
            key="mail_username",
            label="Mail user name",
            help="If blank, the address that you send from is used.",
            optional=True,
            rare=True,
            sets=("settings.mail.username",),
        ),
        Question(
            key="mail_security",
            kind="encryption",
            label="Encryption",
            help="If not set, STARTTLS is used, or TLS on port 465.",
            optional=True,
            rare=True,
            sets=("settings.mail.security",),
        ),
    ]
    return [account, *(question.model_copy(update={"unless": account.key}) for question in server)]


def to_ask(declared: Iterable[Question], has_mail_account: bool) -> list[Question]:
    """The mail account is asked for only once in a home."""
    questions = []
    for question in declared:
        if question.kind != "mail":
            questions.append(question)
        elif not has_mail_account:
            questions += mail_account(question)
    return questions


def is_asked(question: Question, answers: Answers) -> bool:
    return (not question.when or question.when in answers) and question.unless not in answers
