"""Field types for the parts of a campaign file."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AllowInfNan, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from halfweave.core.errors import InputError, suggest
from halfweave.core.formats import FORMATS, format_named

from .expressions import Expression


class Table(BaseModel):
    """A table of a campaign file, which refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _no_unknown_keys(cls, table: Any) -> Any:
        """This comes first, because a misspelt key also makes a needed one missing, and only this message helps."""
        if not isinstance(table, dict):
            return table
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table:
            if key not in known:
                raise ValueError(f"unknown key '{key}'; {suggest(key, known)}")
        return table


def _checked_by(check: Callable[[Any, dict[str, Any]], Any]) -> BeforeValidator:
    def validate(value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool):
            raise ValueError(f"{str(value).lower()} is no value for this key")
        try:
            return check(value, info.context or {})
        except InputError as error:
            raise ValueError(error.cause) from None

    return BeforeValidator(validate)


# The validation context holds the campaign's constants.
Number = Annotated[float, _checked_by(lambda value, constants: Expression(value).number(constants))]
Exact = Annotated[int | float, _checked_by(lambda value, constants: Expression(value).number(constants))]
AnyNumber = Annotated[  # also NaN or an infinity
    int | Annotated[float, AllowInfNan()],
    _checked_by(lambda value, constants: Expression(value).number(constants, finite=False)),
]
Integer = Annotated[int, _checked_by(lambda value, constants: Expression(value).integer(constants))]
FormatName = Annotated[str, _checked_by(lambda value, _: format_named(str(value))), Field(examples=list(FORMATS))]
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
