"""The methods that TimesURL is compared with, one module each."""

from timesurl.numba_cache import use_own_numba_cache

use_own_numba_cache()  # before any of them imports numba or aeon
