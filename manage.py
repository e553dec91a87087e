#!/usr/bin/env python
from leadline.cli import main

if __name__ == "__main__":
    main()
