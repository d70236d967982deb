"""Leaving a project to itself: trying its machines beforehand, and running it every night."""
