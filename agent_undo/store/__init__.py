"""What is kept: objects, the stat cache, journals and their retention."""
