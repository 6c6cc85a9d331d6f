"""The scheduling rules: what runs next, given what has happened. No database, clock or thread is involved."""
