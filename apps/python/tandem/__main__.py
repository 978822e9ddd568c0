"""`python -m tandem` is the tandem command."""

from _tandem_command import main

main()
