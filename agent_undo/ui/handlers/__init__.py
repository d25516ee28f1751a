"""One function for each command: call `app`, and word the result. A module is imported when it is needed."""
