"""Telling other programs what has happened in a project. Start from `announcing.announce`."""
