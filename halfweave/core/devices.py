"""A device as results and workers describe it, with no handle to its driver."""

from typing import Any, Literal

from .device_profile import Profile
from .frozen import Frozen


class Spellings(Frozen):
    """How a device's kernels convert half, and fixed16 as scalars and as vectors. None is for the fastest right way."""

    half_access: str | None = None
    fixed_access: tuple[str, str] | None = None


class Device(Frozen):
    name: str
    driver: str
    platform: str
    kind: Literal["gpu", "cpu", "other"]
    number: int  # its place in this machine's list
    languages: tuple[str, ...] = ("opencl",)  # the names of those that it runs
    emulated: bool = False  # it computes what a GPU would, and its times say nothing about one
    address: str | None = None  # of a GPU on the PCI bus, as Linux writes it
    double: bool | None = None
    native_half: bool | None = None
    half_access: str | None = None  # the fastest correct spelling
    fixed_access: tuple[str, str] | None = None  # likewise, for scalars and for vectors
    meter: str | None = None
    no_meter: str | None = None  # why there is none
    meter_remedy: str | None = None
    profile: Profile | None = None
    problem: str | None = None  # why it does not work

    @property
    def model(self) -> str:
        """The name and the driver. Measurements from devices of one model can be compared."""
        return f"{self.name} ({self.platform} {self.driver})"

    @property
    def spellings(self) -> Spellings:
        return Spellings(half_access=self.half_access, fixed_access=self.fixed_access)

    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"problem", "number", "address", "meter_remedy"})

    def is_same_as(self, other: "Device") -> bool:
        """Numbers do not tell, since they move up when a device drops out."""
        return (self.model, self.address) == (other.model, other.address)

    def answers_to(self, wish: str) -> bool:
        """Whether a user who asks for a device by this number, address or part of its name means this one."""
        if wish.lower() == self.address:
            return True
        if wish.isdecimal() and len(wish) < 3:
            return int(wish) == self.number
        # PoCL's platform has only its long name.
        short_name = "pocl" if "Portable Computing" in self.platform else ""
        return wish.lower() in f"{self.model} {self.kind} {short_name}".lower()
