"""SAS's calendar. Day 0 is 1 January 1960; it is Gregorian, except that years divisible by 4000 are not leap years."""

from minisas.model.kernel import inline_kernel, kernel

FIRST_YEAR, LAST_YEAR = 1582, 20000
FIRST_DAY, LAST_DAY = -138061, 6589335
MONTH_NAMES = (
    *(b"January", b"February", b"March", b"April", b"May", b"June"),
    *(b"July", b"August", b"September", b"October", b"November", b"December"),
)
DAY_NAMES = (b"Sunday", b"Monday", b"Tuesday", b"Wednesday", b"Thursday", b"Friday", b"Saturday")

# Both conversions count from 1 March of the year 0, which puts the leap day at the end of each cycle.
_EPOCH = 715815
_DAYS_IN_400_YEARS = 146097
_DAYS_IN_4000_YEARS = 10 * _DAYS_IN_400_YEARS - 1


@inline_kernel
def is_date(x: float) -> bool:
    """False for missing values too."""
    return FIRST_DAY <= x < LAST_DAY + 1


@inline_kernel
def is_leap_year(year: int) -> bool:
    return year % 4 == 0 and (year % 100 != 0 or (year % 400 == 0 and year % 4000 != 0))


@inline_kernel
def days_in_month(year: int, month: int) -> int:
    if month == 2:
        return 29 if is_leap_year(year) else 28
    return 30 if month in (4, 6, 9, 11) else 31


@inline_kernel
def is_civil_date(year: int, month: int, day: int) -> bool:
    has_day = 1 <= day <= 28 or 1 <= day <= days_in_month(year, month)  # the first test is easier to predict
    return FIRST_YEAR <= year <= LAST_YEAR and 1 <= month <= 12 and has_day


@inline_kernel
def day_number(year: int, month: int, day: int) -> int:
    """The month is 1 to 12; the day may run past the month's end."""
    if month <= 2:
        year -= 1
        month += 12
    year, month = max(year, 0), month & 15  # as below, for quicker division
    leap_days = year // 4 - year // 100 + year // 400 - year // 4000
    return 365 * year + leap_days + (153 * month + 3) // 5 - 92 + day - 1 - _EPOCH


@inline_kernel
def civil_date(number: int) -> tuple[int, int, int]:
    """Year, month and day, by the method of Neri and Schneider, in which multiplications do most of the dividing."""
    days = number + _EPOCH & 0xFFF_FFFF  # no date is lost, and dividing what cannot be negative is quicker
    century, rest = divmod(4 * (days + days // _DAYS_IN_4000_YEARS) + 3, _DAYS_IN_400_YEARS)
    years = (rest & 0x3_FFFF | 3) * 2939745  # with 32 bits of fraction
    day_of_year = (years & 0xFFFF_FFFF) // (4 * 2939745)
    months = 2141 * day_of_year + 197913  # with 16
    in_next = day_of_year >= 306  # January and February
    return 100 * century + (years >> 32) + in_next, (months >> 16) - 12 * in_next, (months & 0xFFFF) // 2141 + 1


@inline_kernel
def weekday(number: int) -> int:
    """1 for Sunday to 7 for Saturday."""
    return (number + 5) % 7 + 1


@inline_kernel
def full_year(year: int, cutoff: int) -> int:
    """A year of two digits falls in the hundred years that start at YEARCUTOFF."""
    return cutoff + (year - cutoff) % 100 if 0 <= year < 100 else year


@kernel
def week_of_year(number: int, rule: int) -> tuple[int, int]:
    """The year and the week. `rule` is the letter U (weeks start on Sunday), W (on Monday) or V (ISO 8601)."""
    into_week = weekday(number) - 1 if rule == ord("U") else (weekday(number) + 5) % 7
    if rule == ord("V"):
        thursday = number - into_week + 3
        year, _, _ = civil_date(thursday)
        return year, (thursday - day_number(year, 1, 1)) // 7 + 1
    year, _, _ = civil_date(number)
    return year, (number - day_number(year, 1, 1) - into_week + 7) // 7
