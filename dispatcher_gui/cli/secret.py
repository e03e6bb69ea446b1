"""`dispatcher secret`."""

import sys
from typing import Annotated

import typer

from dispatcher_gui.cli.home import open_home
from dispatcher_gui.cli.output import say, warn
from dispatcher_gui.cli.signals import interruptible
from dispatcher_gui.model.errors import SetupError

group = typer.Typer(help="Keep passwords out of the settings.", no_args_is_help=True)


@group.command("set")
def set_secret(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name in the keyring, or file:PATH.")],
) -> None:
    """Save a secret. It is asked for, or read from standard input, so that no shell history holds it."""
    from dispatcher_gui.system import logins

    reference = name if name.startswith(("keyring:", "file:", "env:")) else f"keyring:{name}"
    if sys.stdin.isatty():
        value = typer.prompt("Secret", hide_input=True, confirmation_prompt=True, err=True)
    else:
        value = sys.stdin.read().rstrip("\r\n")
    if not value:
        raise SetupError("The secret is empty, so nothing was saved. Type it, or pipe it in.")
    logins.save_secret(reference, value, ctx.obj)
    say(f'Saved. In the settings or a profile, write "{reference}".')


@group.command("sign-in")
def sign_in(
    ctx: typer.Context,
    profile: Annotated[
        str | None,
        typer.Argument(
            metavar="PROFILE",
            help="A profile whose mailbox has an oauth table. Without one, the sign-in is for the settings.",
        ),
    ] = None,
    client_id: Annotated[
        str,
        typer.Option(metavar="ID", help="The ID of the registered application. It is saved in the settings."),
    ] = "",
    tenant: Annotated[str, typer.Option(metavar="ID", help="Microsoft's directory ID, or your domain.")] = "",
    device_code: Annotated[
        bool, typer.Option("--device-code", help="Print a code to type on any other device. Microsoft only.")
    ] = False,
    browser: Annotated[bool, typer.Option(help="Open the page, as well as printing its address.")] = True,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, help="The port that the browser returns to. With 0, any free port is used."
        ),
    ] = 0,
    page: Annotated[str, typer.Option(metavar="URL", help="The sign-in page of another provider.")] = "",
) -> None:
    """Sign in with Microsoft or Google, and save the OAuth2 refresh token."""
    import webbrowser

    from dispatcher_gui.app import sign_in as signing

    def show(url: str, code: str) -> None:
        warn(f"Type the code {code} on this page, on any device:" if code else "Sign in on this page:")
        print(url, flush=True)
        if browser and not code:
            webbrowser.open(url)

    prompt = signing.SignInPrompt(show, device_code, port, page)
    changes = {key: value for key, value in {"client_id": client_id, "tenant": tenant}.items() if value}
    with open_home(ctx) as home_service:
        settings = home_service.context.settings
        named = home_service.profiles.require(profile).source.settings if profile else None
        sources = [other.source.settings for other in home_service.profiles.good.values()]
    with interruptible("Nothing was saved."):
        if named and not getattr(named, "oauth", None):
            raise SetupError(f'The profile "{profile}" has no [source.oauth] table. Leave its name out.')
        if named or (settings.mail.oauth and not changes and not settings.account.client_id):
            result = signing.sign_in_to_server(
                ctx.obj, named or settings.mail, settings.mail, sources, prompt
            )
        elif client_id or settings.account.client_id:
            result = signing.sign_in_and_save(ctx.obj, changes, prompt)
        else:
            raise SetupError(
                "settings.toml has no client_id under [account], and no [mail.oauth] table. Register an "
                "application with the provider, and give its ID with --client-id."
            )
    say(result.message)
    if result.warning:
        warn(result.warning)
