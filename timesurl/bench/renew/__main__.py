"""`python -m timesurl.bench.renew`."""

from timesurl.bench.renew.renewal import main
from timesurl.errors import explained

if __name__ == "__main__":  # the workers import this module again
    with explained():
        main()
