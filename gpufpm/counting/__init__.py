"""Given sets of items: their counts, their values and their counts by group."""
