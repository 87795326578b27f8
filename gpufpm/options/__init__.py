"""Every option is checked here, once: a table of checks for each family of calls."""

from gpufpm.options.checks import positive_integer as positive_integer
from gpufpm.options.mining import check_options as check_options
