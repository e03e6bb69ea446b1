"""A valid cron expression as a sentence."""

from cron_descriptor import Options, get_description


def describe(expression: str) -> str:
    options = Options()
    options.locale_code = "en_US"
    options.use_24hour_time_format = True
    options.day_of_week_start_index_zero = len(expression.split()) == 5
    return get_description(expression, options)
