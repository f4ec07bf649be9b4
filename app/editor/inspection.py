"""What the page learns after each edit: the campaign's text and form, the sites, and what is wrong."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from halfweave.campaign.kernel_names import kernel_name
from halfweave.campaign.load import build_options, constants_of, parse_document
from halfweave.core.errors import InputError
from halfweave.core.layouts import Parameter
from halfweave.core.sites import Site
from halfweave.languages.guess import file_name_for, language_of_text
from halfweave.languages.registry import language_of
from halfweave.problem.summary import Summary
from halfweave.report.wording import counted
from halfweave.results.record import beside
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from ..campaigns.submission import check_runnable
from ..storage.uploads import Upload, text_upload, write_uploads
from ..web.context import Context
from .drafts import text_of
from .edits import Edit, edited
from .faults import Fault, located
from .form import render_form
from .highlighting import highlighted
from .launches import following, launches_in, parameter_names, sources_in
from .schemas import InspectionIn, InspectionOut
from .toml_text import MAX_FORM_BYTES, as_toml, is_json
from .unused import DraftFiles

_KEPT_BY_A_DRAFT = {"aspect", "options"}
_MOST_SOURCES = 10  # that are parsed by themselves, for their kernels' parameters


class Inspection:
    """Fills an answer in step by step, so that it holds all that was learnt before the first fault."""

    def __init__(self, context: Context, folder: Path, runner: Runner, question: InspectionIn) -> None:
        self._context = context
        self._folder = folder
        self._runner = runner
        self._question = question
        self._answer = InspectionOut(
            campaign=question.campaign,
            file=question.file,
            main=question.main,
            is_drafted=question.redraft,
            added=question.added,
            parameters=question.parameters,
        )
        self._document: dict[str, Any] | None = None
        self._signatures: dict[str, tuple[Parameter, ...]] = {}
        self._parsed_alone: dict[tuple[str, tuple[str, ...]], Summary] = {}  # by source and options
        self._texts: dict[str, str | None] = {}  # by file. Data has none.
        self._used: set[str] | None = None  # known once the campaign holds

    def answer(self, uploads: list[Upload]) -> InspectionOut:
        answer = self._answer
        try:
            names = write_uploads(self._folder, uploads)
            self._texts = {name: text_of(name, self._folder / name) for name in names}
            self._edit()
            self._check_following_the_kernels()
        except InputError as error:
            answer.fault = self._located(str(error))
            self._learn_signatures()
        if self._document is not None:
            self._list_unused()
            if len(answer.campaign) < MAX_FORM_BYTES:
                data_files = self._files.of_kind("data")
                toml = as_toml(answer.campaign, answer.file)
                answer.form = render_form(toml, self._signatures, data_files, language_of(answer.main), answer.file)
        self._highlight()
        return answer

    @property
    def _files(self) -> DraftFiles:
        return DraftFiles(self._texts, self._answer.file, self._document or {})

    def _located(self, message: str) -> Fault:
        return located(message, self._answer.file, self._answer.campaign, self._texts)

    def _set_text(self, text: str) -> dict[str, Any]:
        answer = self._answer
        answer.campaign = text
        self._document = document = parse_document(text, PurePosixPath(answer.file).name)
        answer.aspect = str(document.get("aspect") or "") or None
        answer.aspect_file = answer.aspect and beside(answer.file, answer.aspect)
        sources = [beside(answer.file, source) for source in sources_in(document)]
        if sources and sources[0] in self._texts and not self._question.redraft:
            answer.main = sources[0]
        return document

    def _apply(self, edits: Sequence[Edit]) -> dict[str, Any]:
        return self._set_text(edited(as_toml(self._answer.campaign, self._answer.file), edits, self._signatures))

    def _edit(self) -> None:
        question, answer = self._question, self._answer
        document = self._set_text(question.campaign)
        answer.file = str(PurePosixPath(answer.file).with_suffix(".toml"))
        if any(edit.kind == "launch" for edit in question.edits):
            self._learn_signatures()
        # JSON becomes TOML, but not under the hands of somebody who is typing it.
        if question.edits or not question.is_typed:
            document = self._apply(question.edits)
        # A campaign that somebody has begun to type is not replaced.
        if question.redraft or (document.keys() <= _KEPT_BY_A_DRAFT and not question.is_typed):
            self._draft()
        self._use_added_files()

    def _draft(self) -> None:
        answer = self._answer
        answer.file = PurePosixPath(answer.file).name
        is_unnamed = not self._choose_added_kernel() and self._question.is_unnamed
        if not (answer.main in self._texts and (self._folder / answer.main).read_bytes().strip()):
            raise InputError("Paste or drop a kernel to start.")
        if is_unnamed:
            language = language_of_text(self._texts[answer.main] or "")
            self._rename_main(PurePosixPath(answer.main).stem + language.suffix)
        options = build_options(self._document or {}, answer.file)
        self._parse_alone(answer.main, options)
        if is_unnamed and self._signatures:
            self._rename_main(file_name_for(next(iter(self._signatures)), language_of(answer.main)))
        draft = self._runner.draft(PurePosixPath(answer.main).stem, answer.main, options)
        kept = [Edit(path=["aspect"], kind="text", text=answer.aspect)] if answer.aspect else []
        self._set_text(edited(draft, kept))
        answer.is_drafted = True
        answer.parameters = {}

    def _choose_added_kernel(self) -> bool:
        """A campaign that nobody has edited is drafted from the kernel that was added last."""
        answer = self._answer
        kernel = DraftFiles(self._texts, answer.file, {}).kernel_among(answer.added)
        if kernel is None or kernel == answer.main:
            return False
        if answer.main not in answer.added and self._texts.get(answer.main):
            answer.notes.append(f"{kernel} is now the kernel, in place of {answer.main}.")
        answer.main = kernel
        return True

    def _rename_main(self, name: str) -> None:
        answer = self._answer
        if name not in self._texts:
            (self._folder / answer.main).rename(self._folder / name)
            self._texts = {name if other == answer.main else other: text for other, text in self._texts.items()}
            self._parsed_alone = {(name, options): summary for (_, options), summary in self._parsed_alone.items()}
            answer.main = name

    def _use_added_files(self) -> None:
        """Of two files for one use, neither is taken."""
        answer, files = self._answer, self._files
        if "buffers" not in (self._document or {}):
            return
        unused = [name for name in files.unmentioned() if name in answer.added]
        offers = [offer for offer in map(files.clear_use, unused) if offer]
        paths = [offer.edits[0].path for offer in offers]
        for offer, path in zip(offers, paths, strict=True):
            if paths.count(path) == 1:
                self._apply(offer.edits)
                answer.notes.append(offer.outcome)
                answer.is_drafted &= path[0] in _KEPT_BY_A_DRAFT
        answer.added = []

    def _parse_alone(self, source: str, options: tuple[str, ...]) -> None:
        """Parses it with no campaign, so that its sites and its kernels show while that is wrong or missing."""
        if (source, options) not in self._parsed_alone:
            self._parsed_alone[source, options] = self._runner.parse(Target.kernel_in(self._folder, source, options))
            self._signatures = self._runner.signatures() | self._signatures
        if source == self._answer.main and not self._answer.sites:
            self._note_sites(self._parsed_alone[source, options], "")

    def _learn_signatures(self) -> bool:
        """Says whether all the sources could be read."""
        document, answer = self._document or {}, self._answer
        named = [] if self._question.redraft else [beside(answer.file, source) for source in sources_in(document)]
        sources = [source for source in named if source in self._texts] or [answer.main]
        read = 0
        for source in sources[:_MOST_SOURCES]:
            with suppress(InputError):
                self._parse_alone(source, build_options(document, answer.file))
                self._learn_templates(source)
                read += 1
        return read == len(sources)

    def _learn_templates(self, source: str) -> None:
        """A template has parameters only once it is given the arguments that the campaign launches it with."""
        document, file = self._document or {}, self._answer.file
        written = {launch["kernel"] for launch in launches_in(document)} - self._signatures.keys()
        if written and language_of(source).name == "cuda":
            constants = constants_of(document.get("constants", {}), file)
            launched = tuple(kernel_name(name, constants, file) for name in sorted(written))
            target = Target.kernel_in(self._folder, source, build_options(document, file))
            self._runner.parse(target.model_copy(update={"launched": launched}))
            self._signatures |= self._runner.signatures()

    def _check_following_the_kernels(self) -> None:
        """Checks the campaign, and once more if a kernel's parameters have changed and its launches with them."""
        answer, fault = self._answer, None
        try:
            self._check()
        except InputError as error:
            fault = error
        # With a campaign, only the CUDA kernels that it launches are read.
        is_complete = self._learn_signatures() if fault or language_of(answer.main).name == "cuda" else True
        before = answer.parameters
        answer.parameters = parameter_names(self._signatures)
        if not is_complete:
            answer.parameters = before | answer.parameters
        can_follow = len(answer.campaign) < MAX_FORM_BYTES and not is_json(answer.campaign)
        text = following(answer.campaign, before, self._signatures) if can_follow else answer.campaign
        if text != answer.campaign:
            self._set_text(text)
            self._check()
        elif fault:
            raise fault

    def _check(self) -> None:
        answer = self._answer
        answer.space, answer.warnings, self._used = "", [], None
        if answer.file not in self._texts and (self._folder / answer.file).is_file():
            (self._folder / answer.file).unlink()  # of the check before
        (file,) = write_uploads(self._folder, [text_upload(answer.file, answer.campaign)])
        target = Target.inside(self._folder, file)
        summary = self._runner.parse(target)
        self._signatures |= self._runner.signatures()
        self._note_sites(summary, file)
        self._used = {beside(file, name) for name in summary.files}
        answer.main = beside(file, summary.sources[0])
        space = summary.space
        free = sum(site.choices != (site.declared,) for site in space.sites)
        variants = counted(space.count, "variant")
        answer.space = f"{free} of {counted(len(space.sites), 'site')} may change, which gives {variants}."
        answer.warnings = list(map(self._located, summary.warnings[:20]))
        check_runnable(self._context, summary, target.file)

    def _note_sites(self, summary: Summary, campaign_file: str) -> None:
        self._answer.sites = [_with_marks_beside(campaign_file, site) for site in summary.space.sites]

    def _list_unused(self) -> None:
        files, main = self._files, self._question.main
        if "buffers" in (self._document or {}):
            used = self._texts.keys() - files.unmentioned() if self._used is None else self._used
            unused = [name for name, text in self._texts.items() if name not in used and (text != "" or name != main)]
            self._answer.unused = list(map(files.describe, unused))

    def _highlight(self) -> None:
        answer = self._answer
        names = sorted(self._texts, key=lambda name: (name != answer.main, not name.endswith(".lara")))
        texts = {name: text for name in names if (text := self._texts[name])}
        answer.colours = highlighted({answer.file: answer.campaign} | texts)


def _with_marks_beside(campaign_file: str, site: Site) -> Site:
    """The engine names files from the campaign file's folder, and the page from the top of the upload."""
    marks = tuple(mark.model_copy(update={"file": beside(campaign_file, mark.file)}) for mark in site.marks)
    return site.model_copy(update={"marks": marks})
