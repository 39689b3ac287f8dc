"""Judges a history. It imports nothing of Towline, and reads only what clients saw and what is stored: table items in
their documented format, objects, and the ships' SQLite files. Each function yields its violations."""
