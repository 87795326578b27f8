"""OpenCL C sources, shipped as package data."""
