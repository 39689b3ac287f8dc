"""Spreadsheets, as people open and save them."""
