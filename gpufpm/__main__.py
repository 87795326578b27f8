"""`python -m gpufpm` is the command line."""

from gpufpm.cli.main import main

if __name__ == "__main__":
    main()
