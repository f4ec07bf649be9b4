"""The editor's page, and the requests that its script makes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import tomlkit
from fastapi import APIRouter, Request, Response, UploadFile
from sqlalchemy import select
from sqlalchemy.orm import Session

from halfweave.campaign.draft import escaped_option
from halfweave.problem.aspects import ALL_ACTIONS, STOCK
from halfweave.report import wording
from halfweave.report.smallest import NOT_TIMED
from halfweave.report.verdict import about_reference
from halfweave.results.measurement import Measurement
from halfweave.results.record import beside

from ..auth.callers import Caller, WithCaller
from ..campaigns.examples import FILE, example_named, examples, submit_example
from ..campaigns.schemas import CampaignOut
from ..campaigns.service import describe, find_campaign
from ..campaigns.submission import Submission, submit_uploads
from ..devices.service import all_workers
from ..models.aspects import Aspect
from ..models.campaigns import Campaign, Kind, Variant
from ..models.kernels import Kernel
from ..models.versions import Versioned
from ..storage.uploads import text_upload
from ..teams.service import destination_team, set_default_team, teams_of
from ..versions.service import find_version, list_versions
from ..web.context import Context, WithContext
from ..web.templates import render_page
from .drafts import aspect_file, attach, stored_files, uploads_of
from .faults import located
from .inspection import Inspection
from .schemas import DraftFile, DraftToSubmit, InspectionIn, InspectionOut

router = APIRouter()


def _require_member(context: Context, caller: Caller) -> None:
    with context.database.read() as session:
        destination_team(session, caller, None)


def _editor(
    request: Request,
    context: Context,
    caller: Caller,
    title: str,
    start: DraftToSubmit,
    main: str | None,
    aspect: str | None,
) -> Response:
    """`main` and `aspect` are the files of the kernel and of the stored aspect that it starts with."""
    with context.database.read() as session:
        teams = teams_of(session, caller)
        aspects = list_versions(session, Aspect, list(caller.roles))
        kernels = list_versions(session, Kernel, list(caller.roles))
        devices = sorted({worker.device.name for worker in all_workers(session) if worker.device})
    origins = {aspect: {"id": start.aspect, "name": start.aspect_name}} if aspect else {}
    latest_aspects = {(stored.team_id, stored.name): stored.id for stored in aspects}
    offered = {start.aspect, *latest_aspects.values()}
    return render_page(
        request,
        "new.html",
        title=title,
        start=start.model_dump() | {"main": main, "aspects": origins},
        teams=[team for team in teams if team.role != "viewer"],
        team_names={team.id: team.name for team in teams},
        devices=devices,
        stock=STOCK,
        actions=ALL_ACTIONS,
        aspects=[stored for stored in aspects if stored.id in offered],
        aspect_file=aspect_file,
        stored={"kernel": _names_by_team(kernels), "aspect": _names_by_team(aspects)},
        examples=examples(),
        limit=context.settings.max_upload_mib,
    )


def _names_by_team(versions: Sequence[Versioned]) -> dict[str, list[str]]:
    names = defaultdict(list)
    for team_id, name in dict.fromkeys((version.team_id, version.name) for version in versions):
        names[team_id].append(name)
    return names


@router.get("/new")
def new_campaign_page(
    request: Request,
    context: WithContext,
    caller: WithCaller,
    example: str | None = None,
    kernel: str | None = None,
    aspect: str | None = None,
) -> Response:
    start = DraftToSubmit()
    main = None
    document: dict[str, Any] = {}
    if example:
        files = {name: DraftFile(text=text) for name, text in example_named(example).texts.items()}
        start = DraftToSubmit(campaign=files.pop(FILE).text or "", files=files)
    with context.database.read() as session:
        if kernel:
            stored = find_version(session, Kernel, caller, kernel, "viewer")
            start = DraftToSubmit(files=stored_files(context, stored.files), kernel=kernel, team=stored.team_id)
            start.kernel_name, main = stored.name, stored.sources[0]
            if stored.options:
                document["options"] = list(map(escaped_option, stored.options))
        if aspect:
            chosen = find_version(session, Aspect, caller, aspect, "viewer")
            start.aspect, start.aspect_name, start.team = aspect, chosen.name, start.team or chosen.team_id
            document["aspect"] = aspect_file(chosen.name)
            start.files[document["aspect"]] = DraftFile(text=chosen.text)
    start.campaign = start.campaign or tomlkit.dumps(document)
    return _editor(request, context, caller, "New campaign", start, main, document.get("aspect"))


@router.get("/campaigns/{campaign}/again")
def again_page(request: Request, context: WithContext, caller: WithCaller, campaign: str) -> Response:
    with context.database.read() as session:
        found = find_campaign(session, caller, campaign, "member")
        kernel, aspect = session.get(Kernel, found.kernel_id or ""), session.get(Aspect, found.aspect_id or "")
        summary = found.summary
    start = DraftToSubmit(
        file=found.file,
        campaign=_text_of(context, found),
        files=stored_files(context, {name: digest for name, digest in found.files.items() if name != found.file}),
        earlier=found.id,
        kernel=found.kernel_id,
        aspect=found.aspect_id,
        kernel_name=kernel.name if kernel else "",
        aspect_name=aspect.name if aspect else "",
        team=found.team_id,
        device=found.device_wish or "",
        tags=found.tags.strip(",").replace(",", ", "),
    )
    main, its_aspect = (name and beside(found.file, name) for name in (summary.sources[0], summary.aspect))
    return _editor(request, context, caller, f"Run {found.name} again", start, main, its_aspect)


def _text_of(context: Context, campaign: Campaign) -> str:
    return context.blobs.path(campaign.files[campaign.file]).read_bytes().decode("utf-8-sig")


@router.post("/editor/files")
def attach_file(context: WithContext, caller: WithCaller, file: UploadFile) -> DraftFile:
    return attach(context, caller, file.filename or "", file.file)


@router.post("/editor/inspection")
def inspect_draft(context: WithContext, caller: WithCaller, question: InspectionIn) -> InspectionOut:
    _require_member(context, caller)
    uploads = uploads_of(context, caller, question)
    with context.parsers.borrow() as (folder, runner):
        return Inspection(context, folder, runner, question).answer(uploads)


@router.post("/editor/campaigns", status_code=201)
def start_draft(context: WithContext, caller: WithCaller, start: DraftToSubmit) -> CampaignOut:
    with context.database.read() as session:
        kernel, aspect = session.get(Kernel, start.kernel or ""), session.get(Aspect, start.aspect or "")
    kind: Kind = "trial" if start.is_trial else "search"
    submission = Submission(
        caller, start.team, start.device, kernel, aspect, start.tags, kind, start.kernel_name, start.aspect_name
    )

    def remember_team(session: Session, campaign: Campaign) -> None:
        if start.is_team_chosen:
            set_default_team(session, campaign.user_id, campaign.team_id)

    uploads = [text_upload(start.file, start.campaign), *uploads_of(context, caller, start)]
    return submit_uploads(context, submission, uploads, remember_team)


@router.post("/editor/examples/{example}", status_code=201)
def start_example(context: WithContext, caller: WithCaller, example: str) -> CampaignOut:
    return submit_example(context, caller, example)


@router.get("/editor/trials/{campaign}")
def trial_outcome(context: WithContext, caller: WithCaller, campaign: str) -> dict[str, Any]:
    with context.database.read() as session:
        trial = find_campaign(session, caller, campaign, "member")
        described = describe(session, caller, campaign)
        measured = session.scalar(select(Variant.measurement).filter_by(campaign_id=trial.id).order_by(Variant.number))
        summary = trial.summary
    text = described.message or "Running the original…"
    messages = []
    if described.state == "failed":
        messages = [text]
    elif described.state == "done":
        messages = described.warnings
        if measured:
            original = Measurement.model_validate_json(measured)
            error = wording.error(summary.quality.goal, original.error)
            if original.seconds is None:
                text = f"The original runs on {described.device}, at {error}. {NOT_TIMED}."
            else:
                duration = wording.duration(original.seconds)
                text = (
                    f"The original runs on {described.device}. One pass through the steps takes {duration}, at {error}."
                )
            if summary.disagreement:
                messages = [about_reference(summary, None, summary.disagreement), *messages]
    faults = [located(message, trial.file, _text_of(context, trial), trial.files) for message in messages[:20]]
    return {"state": described.state, "text": text, "faults": faults}
