"""Turns an exception into the cause and the cure that the user reads."""

import errno
import traceback

from tfzoo.records.manifest import Failure
from tfzoo_runtime.errors import TfzooError

_CURES = {
    errno.ENOSPC: "Free some space, or point out= and cache= at another disk.",
    errno.EDQUOT: "Free some space, or point out= and cache= at another disk.",
    errno.EFBIG: "Point out= and cache= at a disk that takes larger files.",
    errno.EROFS: "Point out= and cache= at folders that you can write to.",
    errno.EACCES: "Check its permissions; out= and cache= must be writable.",
    errno.EPERM: "Check its permissions; out= and cache= must be writable.",
    errno.ENOTDIR: "A file is in the way: point out= and cache= at folders.",
    errno.EEXIST: "A file is in the way: point out= and cache= at folders.",
    errno.ELOOP: "A link leads back to itself: mend it, or give another path.",
    errno.ENAMETOOLONG: "Use a shorter name.",
}


def failure_of(error: BaseException) -> Failure:
    """Returns the error's record, with a traceback only where the fault is tfzoo's own."""
    if message := explain(error):
        return Failure(message)
    first_line = str(error).strip().partition("\n")[0][:300]
    return Failure(
        f"tfzoo did not expect this {type(error).__name__}: {first_line}\n"
        "Please report it, with the `traceback` of the run's manifest.",
        "".join(traceback.format_exception(error)),
    )


def explain(error: BaseException) -> str | None:
    """Returns the cause and the cure, or None where the error is a fault of tfzoo's."""
    if isinstance(error, TfzooError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Use a smaller input shape, fewer jobs at once, or more memory."
    if isinstance(error, OSError) and error.errno in _CURES:
        place = f": {error.filename}" if error.filename else ""
        return f"{error.strerror}{place}. {_CURES[error.errno]}"
    return None
