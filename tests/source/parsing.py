"""Parse a text with no device and no campaign."""

from halfweave.core.folder import Folder
from halfweave.languages.opencl.frontend import OpenCLFrontend
from halfweave.source.options import Options
from halfweave.source.parse import parse_sources


def sources_of(folder, text):
    (folder / "k.cl").write_text(text)
    return parse_sources(Folder(folder), {"k.cl": Options()}, frontend=OpenCLFrontend())


def tree_of(folder, text):
    return sources_of(folder, text).programs[0].tree
