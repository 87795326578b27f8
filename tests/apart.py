"""What tests run in a child process, which can be stopped where a call that hangs could not."""

import warnings

import gpufpm


def rows_loaded(loader, path, options):
    """None if gpufpm refuses the file."""
    warnings.simplefilter("ignore", gpufpm.GpufpmWarning)
    try:
        return len(list(getattr(gpufpm, loader)(path, **options)))
    except gpufpm.Error:
        return None
