"""A valid cron expression as a sentence."""

import re

from cron_descriptor import FormatError, Options, get_description


def describe(expression: str) -> str:
    options = Options()
    options.locale_code = "en_US"
    options.use_24hour_time_format = True
    options.day_of_week_start_index_zero = len(expression.split()) == 5
    # The library knows neither "/5" nor "L-3W".
    known, shifted = re.subn(r"(L-\d+)W", r"\1", re.sub(r"(?<![^ ,])/", "*/", expression))
    try:
        sentence = get_description(known, options)
    except FormatError:
        return f"At the times that match {expression}"
    return re.sub(r"(\d+ days? before)", r"on the weekday nearest \1", sentence) if shifted else sentence
