"""The methods that TimesURL is compared with, one module each."""
