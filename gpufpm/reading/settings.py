"""The options of `read`, which are checked with all others."""

from gpufpm.options.reading import DEFAULT_MAX_VALUES as DEFAULT_MAX_VALUES
from gpufpm.options.reading import ReadOptions as ReadOptions
from gpufpm.options.reading import Settings as Settings
from gpufpm.options.reading import check_settings as check_settings
