"""The two papers, GPU-FPM and GNVDF, which grow the prefix tree one level at a time."""
