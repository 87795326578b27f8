"""Writing and loading results: a module for each format, and the parts that they share."""
