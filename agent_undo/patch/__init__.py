"""Lines, hunks and the guarded reverse patch. Pure: bytes in, bytes out."""
