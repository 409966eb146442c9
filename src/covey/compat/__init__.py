"""Stand-ins for other packages, so that a program changes one import."""
