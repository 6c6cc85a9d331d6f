"""Pages about plans and namespaces, and the kit that all pages are built with."""
