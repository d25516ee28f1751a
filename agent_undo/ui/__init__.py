"""The front ends and their one wording. Only this package prints."""
