"""The admin writes dates as the pages do."""

DATETIME_FORMAT = "j M Y, H:i"
