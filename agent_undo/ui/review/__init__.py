"""The full-screen review: a view over `app`."""
