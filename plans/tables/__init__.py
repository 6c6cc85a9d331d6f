"""Tables as spreadsheets save them: reading, summarising and charting."""
