"""Tell a data file's kind. Its first bytes decide before its ending does, since .dat and .bin can be anything."""

import re
import zipfile
from enum import Enum
from pathlib import Path

from halfweave.core.errors import InputError

from .request import DataRequest


class FileKind(Enum):
    """The kinds that are read. Each value is what messages call it."""

    NUMPY = "a NumPy file"
    HDF5 = "an HDF5 file"
    MATLAB = "a MATLAB file"
    MATRIX_MARKET = "a Matrix Market file"
    SPREADSHEET = "a spreadsheet"
    TEXT = "text"
    TIFF = "a TIFF file"
    PICTURE = "a picture"
    RAW = "raw binary"


_TEXT_ENDINGS = (".txt", ".csv", ".tsv")
_ENDINGS = {
    **dict.fromkeys((".npy", ".npz"), FileKind.NUMPY),
    **dict.fromkeys((".h5", ".hdf5"), FileKind.HDF5),
    ".mat": FileKind.MATLAB,
    ".mtx": FileKind.MATRIX_MARKET,
    **dict.fromkeys((".xlsx", ".xls", ".ods"), FileKind.SPREADSHEET),
    **dict.fromkeys(_TEXT_ENDINGS, FileKind.TEXT),
    **dict.fromkeys((".tif", ".tiff"), FileKind.TIFF),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp", ".gif", ".pgm", ".ppm", ".webp"), FileKind.PICTURE),
}
DATA_ENDINGS = (*_ENDINGS, ".dat")

_HEAD_BYTES = 4096
_SIGNATURES = {
    rb"\x93NUMPY": FileKind.NUMPY,
    rb"MATLAB \d\.\d MAT-file": FileKind.MATLAB,
    # Version 4 has no signature. It starts with a type, rows, columns, a flag for complex numbers, and a name.
    rb"[\0\x0a\x14\x1e\x28\x32]\0\0\0.{3}\0.{3}\0[\0\1]\0\0\0[\2-\x40]\0\0\0[A-Za-z]\w*\0": FileKind.MATLAB,
    rb"(|.{512}|.{1024}|.{2048})\x89HDF\r\n\x1a\n": FileKind.HDF5,
    rb"(\xef\xbb\xbf)?%%MatrixMarket": FileKind.MATRIX_MARKET,
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": FileKind.SPREADSHEET,
    rb"II[*+]\0(?!\0{4})|MM\0[*+]": FileKind.TIFF,
    rb"\x89PNG\r\n|\xff\xd8\xff[\xdb\xe0-\xef\xfe]|GIF8[79]a|RIFF.{4}WEBP": FileKind.PICTURE,
    rb"BM.{4}\0{4}.{4}[\x0c\x28\x38\x6c\x7c]\0\0\0": FileKind.PICTURE,
    rb"P[1-6f]\s+(#[^\n]*\n\s*)*\d+\s+\d+\s": FileKind.PICTURE,
}
_UNPACK = "unpack it"
_CONVERT = "save the array as .npy, HDF5 or text"
# Files that would pass for raw binary, each with what it is and what to do.
_NOT_READ = {
    rb"\x1f\x8b\x08[\0-\x1f]": ("a gzip file, as R's .rds and .RData are too", f"{_UNPACK}, or {_CONVERT}"),
    rb"BZh\d1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd|\x04\x22\x4d\x18": ("a compressed file", _UNPACK),
    rb"7z\xbc\xaf\x27\x1c|.{257}ustar": ("an archive", _UNPACK),
    rb"version https://git-lfs": ("a Git LFS pointer", "run `git lfs pull`"),
    rb"\x80[\4\5]\x95.{5}\0\0\0|\x80[\2\3]c(numpy|pandas)": ("a Python pickle", _CONVERT),
    rb"RD[XAB][23]\n|X\n\0\0\0[\2\3]": ("an R data file", _CONVERT),
    rb"CDF[\1\2\5]": ("a classic NetCDF file", "convert it with `nccopy -k nc4`"),
    rb"\x0e\x03\x13\x01": ("an HDF4 file", _CONVERT),
    rb"Octave-1-[LB]": ("Octave's own binary file", "save it with `save -v7`"),
    rb"PAR1\x15|ARROW1\0\0": ("a Parquet or Arrow file", _CONVERT),
    rb"SQLite format 3\0": ("an SQLite database", _CONVERT),
    rb"GGUF[\1-\3]\0\0\0|.{4}\0{4}\{\"": ("a GGUF or safetensors file", _CONVERT),
    rb"SIMPLE  = ": ("a FITS file", _CONVERT),
    rb".{128}DICM|.{344}n[+i]1\0|NRRD000|.{208}MAP ": ("a DICOM, NIfTI, NRRD or MRC file", _CONVERT),
    rb"# vtk DataFile|ply\r?\nformat|<\?xml|<VTKFile": ("a VTK, PLY or XML file", _CONVERT),
    rb"RIFF.{4}(WAVE|AVI )|fLaC|OggS|.{4}ftyp": ("a sound, video or HEIF file", _CONVERT),
    rb"v/1\x01|#\?RADIANCE|PF\s+\d+\s+\d+\s|\0\0\0\x0cjP  ": ("an EXR, HDR, PFM or JPEG 2000 picture", _CONVERT),
}
_CONTROL_BYTES = re.compile(rb"[\0-\x08\x0e-\x19\x1b-\x1f]")
_AS_BYTES = "To read its bytes as they are, give `dtype` and `offset = 0`"


def kind_of(path: Path, request: DataRequest) -> FileKind:
    keys, ending = request.keys, request.ending
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head:
        raise InputError("the file is empty", request.file)
    if keys.offset is not None:
        return FileKind.RAW
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return kind
    for signature, (what, advice) in _NOT_READ.items():
        if re.match(signature, head, re.DOTALL):
            raise InputError(f"this is {what}; {advice}. {_AS_BYTES}", request.file)
    if head.startswith(b"PK\3\4"):
        return _kind_of_zip(path, request)
    if _is_wide_text(head, ending):
        raise InputError('the text is not UTF-8; save it as UTF-8, which Excel calls "CSV UTF-8"', request.place(1))

    by_ending = _ENDINGS.get(ending)
    if _is_text(head, ending) and by_ending in (None, FileKind.TEXT, FileKind.MATLAB, FileKind.MATRIX_MARKET):
        return FileKind.TEXT
    if keys.dtype is not None and by_ending is not FileKind.NUMPY:
        return FileKind.RAW
    # Its reader says what is wrong with it.
    return by_ending if by_ending and by_ending is not FileKind.TEXT else FileKind.RAW


def _is_text(head: bytes, ending: str) -> bool:
    if _CONTROL_BYTES.search(head):
        return False
    if ending in _TEXT_ENDINGS:
        return True
    # A few floats, or the pixels of a grey picture, can do without control bytes too.
    text = head.decode(errors="replace")
    has_lines_or_numbers = re.search(r"\w\s*[\n\r]|\d[ \t,;]+[-+.]?\d|\A[-+]?\d+\.\d+\Z|\A#\s", text)
    return text.count("\ufffd") < len(text) / 4 and bool(has_lines_or_numbers)


def _is_wide_text(head: bytes, ending: str) -> bool:
    """Whether it is UTF-16 or UTF-32, as Excel's "Unicode Text" and PowerShell write."""
    has_mark = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    return has_mark and (ending in _TEXT_ENDINGS or _is_text(head[2:].replace(b"\0", b""), ending))


def _kind_of_zip(path: Path, request: DataRequest) -> FileKind:
    file = request.file
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile:
        raise InputError("this zip file is cut short or damaged", file) from None
    if all(name.endswith(".npy") for name in names):
        return FileKind.NUMPY
    if "content.xml" in names or any(name.startswith("xl/") for name in names):
        return FileKind.SPREADSHEET
    if request.ending == ".npz":
        return FileKind.NUMPY
    raise InputError(f"this is a zip file, as PyTorch's are too; {_UNPACK}, or {_CONVERT}. {_AS_BYTES}", file)
