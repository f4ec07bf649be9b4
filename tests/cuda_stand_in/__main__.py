"""Build the stand-in into a folder, for LD_LIBRARY_PATH: python -m tests.cuda_stand_in FOLDER."""

import sys
from pathlib import Path

from . import build

build(Path(sys.argv[1]).absolute())
