"""Sorts a collection into families, and suggests labels from the company that shapes keep."""
