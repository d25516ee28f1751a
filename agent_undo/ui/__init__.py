"""The front ends and their one wording."""
