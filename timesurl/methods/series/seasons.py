from timesurl.methods.series.periods import CALENDAR_RISK, FOUND_RISK, find_periods
from timesurl.methods.series.profiles import Seasons, fit_seasons

__all__ = ["CALENDAR_RISK", "FOUND_RISK", "Seasons", "find_periods", "fit_seasons"]
