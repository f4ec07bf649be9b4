"""What is known about a device."""

from typing import Any, Literal

from .device_profile import Profile
from .frozen import Frozen


class Device(Frozen):
    name: str
    driver: str
    platform: str
    kind: Literal["gpu", "cpu", "other"]
    number: int  # its place in this machine's list
    double: bool | None = None
    native_half: bool | None = None
    half_access: str | None = None  # the fastest correct spelling
    meter: str | None = None
    no_meter: str | None = None  # why there is none
    meter_remedy: str | None = None
    profile: Profile | None = None
    problem: str | None = None  # why it does not work

    @property
    def model(self) -> str:
        """Measurements from devices of one model can stand side by side."""
        return f"{self.name} ({self.platform} {self.driver})"

    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"problem", "number", "meter_remedy"})

    def answers_to(self, wish: str) -> bool:
        if wish.isdecimal() and len(wish) < 3:
            return int(wish) == self.number
        # PoCL's platform has its long name.
        words = f"{self.model} {self.kind} {'pocl' * ('Portable Computing' in self.platform)}"
        return wish.lower() in words.lower()
