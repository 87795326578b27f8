"""Mining in pieces, for data larger than the device, the memory or the machine."""
