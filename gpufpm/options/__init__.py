"""Every option is checked here, once: a table of checks for each family of calls."""
