"""What the editor's script and the server send each other."""

from pydantic import BaseModel, Field

from halfweave.core.sites import Site
from halfweave.languages.registry import DEFAULT_LANGUAGE

from ..schemas import In
from .edits import Edit
from .faults import Fault
from .highlighting import Line
from .launches import ParameterNames
from .unused import UnusedFile


class DraftFile(In):
    """With a `digest` it is that file, byte for byte, and its `text` is only for the page to show."""

    text: str | None = None
    digest: str | None = None
    original: str = Field("", description="The digest of the file that `text` is an edit of.")


class Draft(In):
    file: str = "campaign.toml"
    campaign: str = ""
    files: dict[str, DraftFile] = Field({}, max_length=1000)
    # What it was started from, whose files it may name.
    earlier: str | None = None
    kernel: str | None = None
    aspect: str | None = None


class DraftToSubmit(Draft):
    team: str = ""
    is_team_chosen: bool = Field(False, description="The user has picked it, so it becomes their default team.")
    device: str = ""
    tags: str = ""
    # What they are stored as.
    kernel_name: str = ""
    aspect_name: str = ""
    is_trial: bool = False


class InspectionIn(Draft):
    edits: list[Edit] = Field([], max_length=50)
    main: str = Field(f"kernel{DEFAULT_LANGUAGE.suffix}", description="The source to draft from.")
    is_unnamed: bool = Field(False, description="It was pasted, and gets the name of its first kernel.")
    redraft: bool = False
    is_typed: bool = Field(False, description="Somebody has typed in the campaign's text.")
    added: list[str] = Field([], max_length=1000, description="The files that nothing has been found for yet.")
    parameters: ParameterNames = Field({}, description="Of the kernels, when the launches were last looked at.")


class InspectionOut(BaseModel):
    campaign: str
    file: str
    main: str
    is_drafted: bool = False  # it still follows the kernel
    form: str | None = None  # none while the text is no TOML
    aspect: str | None = None  # a file, or a stock one
    aspect_file: str | None = None  # among all the files
    sites: list[Site] = []
    space: str = ""  # empty unless the campaign holds
    fault: Fault | None = None
    warnings: list[Fault] = []
    unused: list[UnusedFile] = []
    notes: list[str] = []  # of what the added files were taken for
    colours: dict[str, list[Line]] = {}  # by file
    # For the next question.
    added: list[str] = []
    parameters: ParameterNames = {}
