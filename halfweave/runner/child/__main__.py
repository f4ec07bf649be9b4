"""Start the child process, whose loop is in `main`."""

from halfweave.core.garbage import loading_modules

with loading_modules():
    from .main import main

main()
