"""The release, which pyproject.toml reads too."""

__version__ = "1.2.0"
