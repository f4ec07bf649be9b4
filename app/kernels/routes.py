"""The API's routes that store, list and delete kernels."""

from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, File, HTTPException
from fastapi.responses import FileResponse

from halfweave.core.errors import InputError, suggest
from halfweave.runner.target import Target

from ..auth.callers import WithCaller
from ..models.campaigns import Campaign
from ..models.kernels import Kernel
from ..storage.blobs import digests_of
from ..storage.uploads import write_uploads
from ..teams.service import destination_team, visible_teams
from ..versions.service import delete_version, find_version, list_versions, store_version
from ..web.context import WithContext
from .schemas import KernelIn, KernelOut

router = APIRouter(prefix="/kernels", tags=["kernels"])

_MOST_SOURCES = 100  # as in a campaign


@router.post("", status_code=201)
def store_kernel(context: WithContext, caller: WithCaller, form: Annotated[KernelIn, File()]) -> KernelOut:
    """Store a kernel with its headers. New content under a known name is that name's next version."""
    with context.database.read() as session:
        team_id = destination_team(session, caller, form.team)
    with context.parsers.borrow() as (folder, runner):
        names = write_uploads(folder, ((file.filename or "", file.file) for file in form.files))
        sources = form.source or [name for name in names if not name.endswith((".h", ".hpp", ".cuh"))] or names
        if not 0 < len(sources) <= _MOST_SOURCES:
            raise InputError(f"a kernel has 1 to {_MOST_SOURCES} sources", "source")
        for source in sources:
            if source not in names:
                raise InputError(f"'{source}' is not among the files; {suggest(source, names)}", "source")
            runner.parse(Target.kernel_in(folder, source, tuple(form.options)))
        digests = digests_of(folder, names)
        name = form.name or PurePosixPath(sources[0]).stem
        with context.files.storing(folder, digests) as session:
            stored = store_version(session, Kernel, team_id, name, sources=sources, files=digests, options=form.options)
            return KernelOut.model_validate(stored)


@router.get("")
def list_kernels(
    context: WithContext, caller: WithCaller, name: str | None = None, team: str | None = None
) -> list[KernelOut]:
    with context.database.read() as session:
        return list(
            map(KernelOut.model_validate, list_versions(session, Kernel, visible_teams(session, caller, team), name))
        )


@router.get("/{kernel}")
def get_kernel(context: WithContext, caller: WithCaller, kernel: str) -> KernelOut:
    with context.database.read() as session:
        return KernelOut.model_validate(find_version(session, Kernel, caller, kernel, "viewer"))


@router.get("/{kernel}/files/{name:path}", response_class=FileResponse)
def get_kernel_file(context: WithContext, caller: WithCaller, kernel: str, name: str) -> FileResponse:
    if (digest := get_kernel(context, caller, kernel).files.get(name)) is None:
        raise HTTPException(404, "the kernel has no file of this name")
    return FileResponse(context.blobs.path(digest), media_type="text/plain")


@router.delete("/{kernel}", status_code=204)
def delete_kernel(context: WithContext, caller: WithCaller, kernel: str) -> None:
    with context.database.write_even_if_full(many_rows=True) as session:
        stored = find_version(session, Kernel, caller, kernel, "owner")
        delete_version(session, stored, Campaign.kernel_id)
    context.files.remove_unreferenced(stored.files.values())
