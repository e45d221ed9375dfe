"""The monitor's SQLite database: its formats, and the code that writes and reads it."""
