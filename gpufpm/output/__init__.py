"""Results written to files, and loaded from them again."""
