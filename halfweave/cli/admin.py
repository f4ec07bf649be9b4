"""`halfweave admin`: accounts, teams, workers' tokens and backups, on the server's own machine."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from .output import note, print_table, say
from .service import DataFolder, load_module

app = typer.Typer(
    help="Manage a server from its own machine, with the same HALFWEAVE_ settings as it has.", no_args_is_help=True
)

Name = Annotated[str, typer.Argument(show_default=False)]
Role = Annotated[Literal["owner", "member", "viewer"], typer.Option(help="In the team.")]
BackupFile = Annotated[Path, typer.Argument(metavar="FILE.zip", show_default=False)]


def _admin(data: Path | None) -> Any:
    return load_module("app.admin").Admin(data)


def _print_link(link: str) -> None:
    note("With this link they set a password. It works once, for three days:")
    say(link)


def _contents(rows: dict[str, int]) -> str:
    return ", ".join(f"{table}: {rows[table]:,}" for table in ("users", "campaigns", "variants"))


@app.command()
def add_user(
    name: Name,
    team: Annotated[str | None, typer.Option(help="A team to join. Without it, they get one of their own.")] = None,
    role: Role = "member",
    administrator: Annotated[bool, typer.Option("--administrator", help="They may add teams and workers.")] = False,
    data: DataFolder = None,
) -> None:
    """Make an account, and print a link that sets its password."""
    _print_link(_admin(data).add_user(name, team, role, is_administrator=administrator))


@app.command()
def reset_password(name: Name, data: DataFolder = None) -> None:
    """End an account's password and sessions, and print a link that sets a new one. This also enables it again."""
    _print_link(_admin(data).reset_password(name))


@app.command()
def disable_user(name: Name, data: DataFolder = None) -> None:
    """Shut an account out, and revoke its tokens, invitations and links. Its campaigns stay."""
    _admin(data).disable_user(name)


@app.command()
def users(data: DataFolder = None) -> None:
    """List the accounts."""
    print_table(("Name", "Standing", "Teams"), _admin(data).users())


@app.command()
def add_team(
    name: Name, owner: Annotated[str, typer.Option(help="A user.", show_default=False)], data: DataFolder = None
) -> None:
    """Make a team. Its owner invites the others."""
    _admin(data).add_team(name, owner)


@app.command()
def set_role(
    name: Name, team: Annotated[str, typer.Option(show_default=False)], role: Role = "member", data: DataFolder = None
) -> None:
    """Put a user into a team, or change their role in it."""
    _admin(data).set_role(name, team, role)


@app.command()
def add_worker(name: Name, data: DataFolder = None) -> None:
    """Print a new token for a worker. It is shown only this once."""
    say(_admin(data).add_worker(name))


@app.command()
def remove_worker(name: Name, data: DataFolder = None) -> None:
    """Revoke the workers' tokens of this name."""
    _admin(data).remove_worker(name)


@app.command()
def backup(file: BackupFile, data: DataFolder = None) -> None:
    """Write the database and the uploaded files into one file. The server may be running."""
    note(f"Wrote {file} ({_contents(_admin(data).back_up(file))})")


@app.command()
def restore(file: BackupFile, data: DataFolder = None) -> None:
    """Read a backup into an empty installation, whose server is stopped."""
    note(f"Restored {file} ({_contents(_admin(data).restore(file))})")
