"""An administrator's commands. They work on the database itself, whether or not the server runs."""

import logging
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from halfweave.core.errors import InputError, suggest

from .accounts import service as accounts
from .auth import tokens
from .auth.names import user_named
from .models.accounts import Token, User
from .models.teams import Membership, Role, Team
from .schemas import checked_name
from .settings import Settings
from .storage import backup
from .storage.installation import Installation, locking_data_folder
from .teams import service as teams

logger = logging.getLogger(__name__)


class Admin:
    def __init__(self, data: Path | None) -> None:
        self._settings = Settings.load(data=data)

    def _open(self) -> Installation:
        return Installation.open_existing(self._settings)

    def add_user(self, name: str, team: str | None, role: Role, *, is_administrator: bool) -> str:
        """Gives the link with which they set a password."""
        installation = self._open()
        with installation.database.write() as session:
            user = accounts.add_user(session, name, is_administrator=is_administrator)
            if team:
                teams.set_role(session, _team(session, team), user.id, role)
            else:
                teams.add_team(session, user.name, user.id)
            return accounts.reset_link(session, user, installation.address)

    def reset_password(self, name: str) -> str:
        installation = self._open()
        with installation.database.write() as session:
            return accounts.reset_link(session, _user(session, name), installation.address)

    def disable_user(self, name: str) -> None:
        """Even a team's last owner can be shut out, since that may be urgent."""
        with self._open().database.write_even_if_full() as session:
            user = _user(session, name)
            accounts.disable(session, user)
            for team in session.scalars(select(Team).join(Membership).filter_by(user_id=user.id, role="owner")).all():
                if not teams.active_owners(session, team.id):
                    remedy = "`halfweave admin set-role NAME --team TEAM --role owner` gives it one"
                    logger.warning("The team %r now has no owner who can sign in. %s.", team.name, remedy)

    def users(self) -> list[tuple[str, str, str]]:
        """Gives each user's name, standing and teams."""
        rows = []
        with self._open().database.read() as session:
            roles = session.execute(select(Membership.user_id, Team.name, Membership.role).join(Team)).all()
            for user in session.scalars(select(User).order_by(User.name)):
                memberships = ", ".join(f"{team} ({role})" for user_id, team, role in roles if user_id == user.id)
                rows.append((user.name, _standing(user), memberships))
        return rows

    def add_team(self, name: str, owner: str) -> None:
        with self._open().database.write() as session:
            teams.add_team(session, name, _user(session, owner).id)

    def set_role(self, name: str, team: str, role: Role) -> None:
        with self._open().database.write() as session:
            teams.set_role(session, _team(session, team), _user(session, name).id, role)

    def add_worker(self, name: str) -> str:
        with self._open().database.write() as session:
            return tokens.issue(session, "worker", None, name=checked_name(name)).secret

    def remove_worker(self, name: str) -> None:
        with self._open().database.write_even_if_full() as session:
            known = session.scalars(select(Token).filter_by(kind="worker")).all()
            named = [token for token in known if token.name == name]
            if not named:
                hint = suggest(name, (token.name for token in known))
                raise InputError(f"no worker's token has this name; {hint}", name)
            for token in named:
                session.delete(token)

    def back_up(self, path: Path) -> dict[str, int]:
        return backup.back_up(self._open(), path)

    def restore(self, path: Path) -> dict[str, int]:
        backup.check_is_backup(path)
        with locking_data_folder(self._settings):
            installation = Installation.open(self._settings)
            counts = backup.restore(installation, path)
            installation.record_database()
            return counts


def _standing(user: User) -> str:
    if user.is_disabled:
        return "disabled"
    return "administrator" if user.is_administrator else ""


def _user(session: Session, name: str) -> User:
    if user := user_named(session, name):
        return user
    raise InputError(f"there is no such user; {suggest(name, session.scalars(select(User.name)))}", name)


def _team(session: Session, name: str) -> Team:
    if team := teams.team_named(session, name):
        return team
    raise InputError(f"there is no such team; {suggest(name, session.scalars(select(Team.name)))}", name)
