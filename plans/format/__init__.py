"""The plan format: plain values in, plain values out. Nothing here touches a database, clock or network."""
