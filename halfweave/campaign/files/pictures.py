"""Pictures and stacks of them, as their stored values."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError

from .request import DataRequest

_MIN_IS_WHITE, _MIN_IS_BLACK, _RGB = 0, 1, 2  # TIFF's codes for what a pixel's values mean
_UNCOMPRESSED = 1


def read_picture(path: Path, request: DataRequest) -> Array:
    from PIL import Image, ImageOps, ImageSequence

    with request.decoding("picture", path), Image.open(path) as opened:
        # Pillow stretches a PGM's or a PPM's values from their stated maximum to the full range.
        arguments = opened.tile[0].args if opened.format == "PPM" and opened.mode != "F" else None
        maximum = arguments[-1] if isinstance(arguments, tuple) else None
        is_deep_colour = any(
            str(tile.args).strip("('").startswith(("RGB;16", "RGBA;16", "LA;16")) for tile in opened.tile
        )
        if is_deep_colour or (opened.mode == "RGB" and (maximum or 0) > 255):
            raise InputError("16 bits a channel in colour are read only from TIFF; save it as that", request.file)
        is_deep_grey = opened.mode in ("I", "F") or opened.mode.startswith("I;16")
        # A camera's JPEG may have further frames, which are previews.
        count = 1 if opened.format == "MPO" else getattr(opened, "n_frames", 1)
        request.check_unpacked_size(4 * count * math.prod(opened.size))
        stored = ImageSequence.Iterator(opened) if count > 1 else [opened]
        upright = (ImageOps.exif_transpose(frame) for frame in stored)
        frames = [np.asarray(frame if is_deep_grey else frame.convert("RGBA")) for frame in upright]
    if len({frame.shape for frame in frames}) > 1:
        raise InputError("its pages differ in size", request.file)
    pixels = np.stack(frames) if count > 1 else frames[0]
    if is_deep_grey:
        return _unstretched(pixels, maximum, 65535)
    return _channels_for(request, _unstretched(pixels, maximum, 255), opaque=maximum or 255)


def read_tiff(path: Path, request: DataRequest) -> Array:
    import tifffile

    with request.decoding("picture", path), tifffile.TiffFile(path) as file:
        _check_is_whole(file, request)
        stacks = [stack for stack in file.series if not stack.keyframe.is_reduced] or file.series
        if _needs_pillow(stacks[0], len(file.pages)):
            return read_picture(path, request)
        pixels = _stacked(stacks, request)
        has_colours = stacks[0].keyframe.photometric == _RGB and stacks[0].axes.endswith("S")
    if not has_colours or pixels.dtype != np.uint8 or pixels.shape[-1] > 4:
        return pixels
    if request.shape and math.prod(request.shape) == pixels.size and request.layout.leaves[0].lanes == 1:
        return pixels
    if pixels.shape[-1] == 3:
        pixels = np.concatenate([pixels, np.full_like(pixels[..., :1], 255)], axis=-1)
    return _channels_for(request, pixels, opaque=255)


def _needs_pillow(stack: Any, pages: int) -> bool:
    """Whether it is an ordinary picture, or has a palette, packed bits or an orientation that Pillow applies."""
    first = stack.keyframe
    # tifffile's own files hold an array, such as a mask, whatever they say about its colours.
    if stack.kind == "shaped" and first.photometric == _MIN_IS_WHITE:
        return False
    is_plain = first.photometric in (_MIN_IS_BLACK, _RGB) and first.tags.valueof("Orientation", 1) == 1
    is_one_picture = pages == 1 and stack.axes in ("YX", "YXS") and first.dtype == np.uint8
    return bool(not is_plain or first.bitspersample < 8 or (is_one_picture and first.samplesperpixel <= 4))


def _check_is_whole(file: Any, request: DataRequest) -> None:
    """tifffile gives the pages that it finds before a file's end, and only logs that others are missing."""
    pages = list(file.pages)
    handle, offset_size = file.filehandle, file.tiff.offsetsize
    handle.seek(file.pages.next_page_offset)
    has_next_page = handle.read(offset_size) != bytes(offset_size)
    ends = [offset + size for page in pages for offset, size in zip(page.dataoffsets, page.databytecounts, strict=True)]
    # ImageJ describes only the first page of a large stack, and counts the others in a comment.
    images = (file.imagej_metadata or {}).get("images", 0) if pages[0].compression == _UNCOMPRESSED else 0
    if has_next_page or max(images * pages[0].nbytes, *ends) > handle.size:
        raise InputError("this TIFF file is cut short", request.file)


def _stacked(stacks: list[Any], request: DataRequest) -> Array:
    """The series as one array, since a file that was written a page at a time has one for each."""
    if request.keys.key or len({(stack.shape, stack.dtype) for stack in stacks}) > 1:
        chosen = request.choose([str(number) for number in range(len(stacks))], "series")
        stacks = [stacks[int(chosen)]]
    if any(stack.is_multifile for stack in stacks):
        raise InputError("this stack goes on in other files; save it as one", request.file)
    request.check_unpacked_size(sum(stack.nbytes for stack in stacks))
    arrays = []
    for stack in stacks:
        array = stack.asarray()
        # tifffile's own files have the shape that was saved. In others, planes of colour go last, as in any picture.
        is_planar = "S" in stack.axes and stack.kind != "shaped"
        arrays.append(np.moveaxis(array, stack.axes.index("S"), -1) if is_planar else array)
    return np.stack(arrays) if len(arrays) > 1 else np.asarray(arrays[0])


def _channels_for(request: DataRequest, pixels: Array, opaque: int) -> Array:
    """The channels that the buffer has room for, out of red, green, blue and alpha."""
    channels, shape = request.channels, request.shape
    if channels and len(channels) in (2, 4):
        return pixels[..., ["rgba".index(channel) for channel in channels]]
    wanted = request.layout.leaves[0].lanes
    if wanted == 1 and shape and len(shape) == pixels.ndim:
        wanted = shape[-1]
    if wanted in (3, 4):
        return pixels[..., :wanted]
    if (pixels[..., :3] == pixels[..., :1]).all():
        return pixels[..., 0]
    if shape is None and not channels:
        return pixels if (pixels[..., 3] < opaque).any() else pixels[..., :3]
    raise InputError("the picture is in colour, and the buffer has one value for each pixel", request.file)


def _unstretched(pixels: Array, maximum: int | None, full: int) -> Array:
    return np.asarray(np.rint(pixels * (maximum / full)), pixels.dtype) if maximum else pixels
