"""What `check` says about a profile's letterheads, passwords and keys."""

from collections.abc import Iterator

from dispatcher_gui.engine.openpgp_keys import key_findings
from dispatcher_gui.engine.plan.finishings import Finishings
from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.masked_fields import fields_used
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.secrets import REFERENCE


def finishing_problems(profile: Profile, context: Context) -> Iterator[str]:
    yield from (each.message for each in key_findings(profile, context.home) if each.is_problem)
    for name in dict.fromkeys(
        settings.letterhead for settings in profile.output_settings if settings.letterhead
    ):
        from dispatcher_gui.formats.pdf.editable import open_editable

        try:
            with open_editable(Finishings(context).letterhead(name)):
                continue
        except DispatcherError as error:
            yield str(error)


def finishing_advice(profile: Profile, context: Context) -> Iterator[str]:
    yield from (each.message for each in key_findings(profile, context.home) if not each.is_problem)
    for settings in profile.output_settings:
        for reference in filter(REFERENCE.fullmatch, (settings.protect, settings.sign_password)):
            try:
                context.secret(reference)
            except DispatcherError as error:
                yield str(error)
        if settings.protect and "{" not in settings.protect and not REFERENCE.fullmatch(settings.protect):
            yield (
                "`protect` holds the password itself, so whoever reads the profile knows it. "
                'Store it with `dispatcher secret set NAME`, and write "keyring:NAME".'
            )
        for key in ("filename", "subject", "body"):
            for path in sorted(fields_used(settings.protect) & fields_used(getattr(settings, key, "") or "")):
                yield (
                    f"`protect` uses {'.'.join(path)}, which is also in `{key}`, where anyone can read it. "
                    "Take the password from another field."
                )
