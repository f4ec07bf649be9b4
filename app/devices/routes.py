from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict

from halfweave.outline import Device

from ..context import WithContext
from .service import all_workers

router = APIRouter(prefix="/devices", tags=["devices"])


class WorkerOut(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    name: str
    device: Device | None
    problem: str | None
    present: bool
    seen_at: datetime


@router.get("")
def list_devices(context: WithContext) -> list[WorkerOut]:
    """The workers of the last day, each with its device."""
    with context.database.begin() as session:
        return [WorkerOut.model_validate(worker) for worker in all_workers(session)]
