"""`python -m halfweave`. The server's helper processes load this file by its path, where a relative import fails."""

from halfweave.cli import main

if __name__ == "__main__":
    main()
