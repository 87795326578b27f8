"""Devices, buffers and programs."""
