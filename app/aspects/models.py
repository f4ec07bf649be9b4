from sqlalchemy import Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from ..database import Base
from ..versions import Versioned


class Aspect(Versioned, Base):
    __tablename__ = "aspects"
    __table_args__ = (UniqueConstraint("name", "version"),)

    text: Mapped[str] = mapped_column(Text)
