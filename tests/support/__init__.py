"""What the Python tests share: trace builders, and wrappers around the binary and its server."""
