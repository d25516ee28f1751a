"""Opening and closing calls, and deciding whose each change is."""
