"""What is kept: objects, the snapshot, journals and their retention."""
