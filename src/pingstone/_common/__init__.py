"""Small helpers that several layers share. None of them is public."""
