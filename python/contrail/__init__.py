"""Contrail's TensorBoard plugin. It analyzes nothing: it runs the `contrail` binary and forwards requests to it."""
