"""Atomic writes, file hashes and file locks. These import only the standard library."""
