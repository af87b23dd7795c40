"""Searching a memory, and finding out why a search missed."""
