"""The keys that say how a data file is read, where the file itself leaves that open."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool, StrictInt, StrictStr

from .fields import AnyNumber, Integer, OneOrMore, Table

_Count = Annotated[Integer, Field(ge=0)]


class FileKeys(Table):
    key: str | None = None  # the array, variable, dataset or sheet in a file that has several
    transpose: StrictBool | None = None
    # Raw binary.
    dtype: str | Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    offset: _Count | None = None  # in bytes
    count: Annotated[Integer, Field(ge=1)] | None = None  # of values of `dtype`
    record: Annotated[Integer, Field(ge=1)] | None = None  # of a Fortran unformatted file
    # Text and spreadsheets.
    decimal: Literal[".", ","] = "."
    delimiter: Annotated[str, Field(pattern=r'^[^0-9A-Za-z.+\-"\r\n]$')] | None = None
    skip: _Count = 0  # lines
    header: StrictBool | None = None
    index: StrictBool | None = None
    columns: Annotated[tuple[StrictInt | StrictStr, ...], OneOrMore, Field(min_length=1)] | None = None
    missing: AnyNumber | None = None

    @property
    def stated_decimal(self) -> str | None:
        """The mark that the campaign states. With none, a file that clearly has decimal commas is read so."""
        return self.decimal if "decimal" in self.model_fields_set else None

    @property
    def given(self) -> set[str]:
        """The keys that the campaign gives a value."""
        keys = self.model_fields_set & FileKeys.model_fields.keys()
        return {key for key in keys if getattr(self, key) is not None}
