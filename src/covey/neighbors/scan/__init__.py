"""The neighbour queries for spaces that no tree suits: every pair, a tile at a time.

Time is quadratic and memory linear. A tile's bounds only shortlist; exact distances decide.
"""
