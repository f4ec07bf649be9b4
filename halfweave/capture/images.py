"""A campaign's words for the numbers that OpenCL has for images' formats and for samplers."""

import numpy as np

from halfweave.core.errors import InputError

from .trace import NewMemory

_ORDERS = {
    0x10B0: "r",
    0x10B1: "a",
    0x10B2: "rg",
    0x10B3: "ra",
    0x10B5: "rgba",
    0x10B6: "bgra",
    0x10B7: "argb",
    0x10B8: "intensity",
    0x10B9: "luminance",
}
_TYPES = {
    0x10D0: "snorm_int8",
    0x10D1: "snorm_int16",
    0x10D2: "unorm_int8",
    0x10D3: "unorm_int16",
    0x10D7: "signed_int8",
    0x10D8: "signed_int16",
    0x10D9: "signed_int32",
    0x10DA: "unsigned_int8",
    0x10DB: "unsigned_int16",
    0x10DC: "unsigned_int32",
    0x10DD: "half_float",
    0x10DE: "float",
}
_MODES = {
    0x1130: "none",
    0x1131: "clamp_to_edge",
    0x1132: "clamp",
    0x1133: "repeat",
    0x1134: "mirrored_repeat",
    0x1140: "nearest",
    0x1141: "linear",
}


def image_format(image: NewMemory, place: str) -> str:
    if image.channel_order not in _ORDERS or image.channel_type not in _TYPES:
        cause = f"a campaign has no image of the order {image.channel_order:#x} and the type {image.channel_type:#x}"
        raise InputError(cause, place)
    return f"{_ORDERS[image.channel_order]}/{_TYPES[image.channel_type]}"


def image_shape(image: NewMemory) -> tuple[int, ...]:
    return (image.depth, image.height, image.width)[-image.axes :]


def sampler_words(value: bytes) -> tuple[str, ...]:
    is_normalized, addressing, filter_ = np.frombuffer(value, np.uint32).tolist()
    return (_MODES[addressing], _MODES[filter_], *(["normalized"] if is_normalized else []))
