"""Many sources at once, on threads or on Ray, and their recovery after a crash."""
