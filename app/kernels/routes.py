from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, File, HTTPException, Response, UploadFile
from pydantic import BaseModel, Field

from halfweave.errors import InputError, suggest
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from ..context import WithContext
from ..uploads import lay_out
from ..versions import VersionOut
from .models import Kernel

router = APIRouter(prefix="/kernels", tags=["kernels"])


class KernelOut(VersionOut):
    sources: list[str]
    options: list[str]
    files: dict[str, str]


class KernelIn(BaseModel, extra="forbid"):
    files: list[UploadFile]
    name: str | None = Field(None, description="The default is the first source's name, without its ending.")
    source: list[str] = Field([], description="The default is every file but the .h ones.")
    options: list[str] = Field([], description="Such as -DN=64. A campaign's own come after these.")


@router.post("", status_code=201)
def store_kernel(context: WithContext, form: Annotated[KernelIn, File()]) -> KernelOut:
    """Store a kernel with its headers. New content under a known name is that name's next version."""
    with context.blobs.staging() as folder, Runner() as runner:
        names = lay_out(folder, ((file.filename or "", file.file) for file in form.files))
        sources = form.source or [name for name in names if not name.endswith(".h")] or names
        for one in sources:
            if one not in names:
                raise InputError(f"'{one}' is not among the files; {suggest(one, names)}", "source")
            runner.parse(
                Target(root=str(folder), file=one, is_campaign=False, options=tuple(form.options), boundary=str(folder))
            )
        digests = context.blobs.put_files(folder, names)
    with context.database.begin() as session:
        stored = Kernel.store(
            session, form.name or PurePosixPath(sources[0]).stem, sources=sources, files=digests, options=form.options
        )
        return KernelOut.model_validate(stored)


@router.get("")
def list_kernels(context: WithContext, name: str | None = None) -> list[KernelOut]:
    with context.database.begin() as session:
        return [KernelOut.model_validate(kernel) for kernel in Kernel.listed(session, name)]


@router.get("/{kernel}")
def get_kernel(context: WithContext, kernel: str) -> KernelOut:
    with context.database.begin() as session:
        if (stored := session.get(Kernel, kernel)) is None:
            raise HTTPException(404, "there is no kernel of this id")
        return KernelOut.model_validate(stored)


@router.get("/{kernel}/files/{name:path}", response_class=Response)
def get_kernel_file(context: WithContext, kernel: str, name: str) -> Response:
    if (digest := get_kernel(context, kernel).files.get(name)) is None:
        raise HTTPException(404, "the kernel has no file of this name")
    return Response(context.blobs.read(digest), media_type="text/plain")
