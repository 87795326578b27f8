"""The miners. They see integer codes and counts, never labels or files."""
