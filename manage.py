#!/usr/bin/env python
from planner_site.cli import main

if __name__ == "__main__":
    main()
