"""The entry point."""

from ccl.cli import main

if __name__ == "__main__":
    main()
