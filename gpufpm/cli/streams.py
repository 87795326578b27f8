"""The standard streams, made to behave alike on every system."""

import errno
import io
import os
import stat
import sys
from typing import Any


def prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # the caller closed it
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
    sys.stdout, sys.stderr = _for_any_text(sys.stdout), _for_any_text(sys.stderr)


def _for_any_text(stream: Any) -> Any:
    """A file or a pipe gets UTF-8 and line feeds, as results do, whatever the code page."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream.isatty():
        stream.reconfigure(errors="backslashreplace")
        return stream
    if sys.platform == "win32" and stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode):
        pipe = io.BufferedWriter(_WindowsPipe(stream.fileno(), "w", closefd=False))
        stream = io.TextIOWrapper(pipe, line_buffering=True)
    stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    return stream


class _WindowsPipe(io.FileIO):
    """Windows calls a closed pipe an invalid argument, and claims that any pipe can seek."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, "the pipe is closed") from None
            raise

    def seekable(self) -> bool:
        return False
