"""What the page learns after each edit: the campaign's text and form, the sites, and what is wrong."""

from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from halfweave.campaign.load import build_options, parse_document
from halfweave.core.errors import InputError
from halfweave.core.layouts import Parameter
from halfweave.core.sites import Site
from halfweave.languages.guess import file_name_for, language_of_text
from halfweave.languages.registry import language_of
from halfweave.problem.summary import Summary
from halfweave.report import wording
from halfweave.results.record import beside
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from ..campaigns.submission import check_runnable
from ..storage.uploads import Upload, text_upload, write_uploads
from ..web.context import Context
from .faults import Fault, located
from .form import render_form
from .schemas import InspectionIn, InspectionOut
from .toml_text import MAX_FORM_BYTES, Edit, as_toml, edited

_KEPT_BY_A_DRAFT = {"aspect", "options"}


class Inspection:
    """Fills an answer in step by step, so that it holds all that was learnt before the first fault."""

    def __init__(self, context: Context, folder: Path, runner: Runner, question: InspectionIn) -> None:
        self._context = context
        self._folder = folder
        self._runner = runner
        self._question = question
        self._answer = InspectionOut(campaign=question.campaign, file=question.file, main=question.main)
        self._document: dict[str, Any] | None = None
        self._signatures: dict[str, tuple[Parameter, ...]] = {}
        self._names: list[str] = []

    def answer(self, uploads: list[Upload]) -> InspectionOut:
        answer = self._answer
        try:
            self._names = write_uploads(self._folder, uploads)
            self._apply_edits()
            self._check()
        except InputError as error:
            answer.fault = self._located(str(error))
            if not answer.sites:
                with suppress(InputError):
                    self._parse_kernel()
        if self._document is not None and len(answer.campaign) < MAX_FORM_BYTES:
            answer.form = render_form(answer.campaign, self._signatures, self._names, language_of(answer.main))
        return answer

    def _located(self, message: str) -> Fault:
        return located(message, self._answer.file, self._answer.campaign, self._names)

    def _set_text(self, text: str) -> dict[str, Any]:
        answer = self._answer
        answer.campaign = text
        self._document = document = parse_document(text, PurePosixPath(answer.file).name)
        answer.aspect = str(document.get("aspect") or "") or None
        return document

    def _apply_edits(self) -> None:
        question, answer = self._question, self._answer
        text = as_toml(question.campaign, PurePosixPath(answer.file).name)
        answer.file = str(PurePosixPath(answer.file).with_suffix(".toml"))
        self._set_text(text)
        document = self._set_text(edited(text, question.edits))
        # A campaign that somebody has begun to type is not replaced.
        if question.redraft or (document.keys() <= _KEPT_BY_A_DRAFT and not question.is_typed):
            self._draft()

    def _draft(self) -> None:
        answer = self._answer
        answer.file = PurePosixPath(answer.file).name
        if not (answer.main in self._names and (self._folder / answer.main).read_bytes().strip()):
            raise InputError("Paste or drop a kernel to start.")
        if self._question.is_unnamed:
            language = language_of_text((self._folder / answer.main).read_text("utf-8", "replace"))
            self._rename_main(PurePosixPath(answer.main).stem + language.suffix)
        options = self._parse_kernel()
        if self._question.is_unnamed and self._signatures:
            self._rename_main(file_name_for(next(iter(self._signatures)), language_of(answer.main)))
        draft = self._runner.draft(PurePosixPath(answer.main).stem, answer.main, options)
        kept = [Edit(path=["aspect"], kind="text", text=answer.aspect)] if answer.aspect else []
        self._set_text(edited(draft, kept))
        answer.is_drafted = True

    def _rename_main(self, name: str) -> None:
        answer = self._answer
        if name not in self._names:
            (self._folder / answer.main).rename(self._folder / name)
            self._names = [name if other == answer.main else other for other in self._names]
            answer.main = name

    def _parse_kernel(self) -> tuple[str, ...]:
        """Parses it with no campaign, so that its sites show while that is wrong or missing. Gives its options."""
        options = build_options(self._document or {}, self._answer.file)
        self._note_sites(self._runner.parse(Target.kernel_in(self._folder, self._answer.main, options)), "")
        return options

    def _check(self) -> None:
        answer = self._answer
        (file,) = write_uploads(self._folder, [text_upload(answer.file, answer.campaign)])
        target = Target.inside(self._folder, file)
        summary = self._runner.parse(target)
        self._note_sites(summary, file)
        answer.main = beside(file, summary.sources[0])
        space = summary.space
        free = sum(site.choices != (site.declared,) for site in space.sites)
        answer.space = f"{free} of {len(space.sites)} sites may change. {wording.space_size(space)}"
        answer.warnings = list(map(self._located, summary.warnings[:20]))
        check_runnable(self._context, summary, target.file)

    def _note_sites(self, summary: Summary, campaign_file: str) -> None:
        self._signatures = self._runner.signatures()
        self._answer.sites = [_with_marks_beside(campaign_file, site) for site in summary.space.sites]


def _with_marks_beside(campaign_file: str, site: Site) -> Site:
    """The engine names files from the campaign file's folder, and the page from the top of the upload."""
    marks = tuple(mark.model_copy(update={"file": beside(campaign_file, mark.file)}) for mark in site.marks)
    return site.model_copy(update={"marks": marks})
